#pragma once

#include "lessons/kit/context.hpp"
#include "lessons/kit/sandbox.hpp"

namespace xatm::bench::locks {

/// The entrant "etcd" kills the leader, and then a second member. Its counters are all_up_ms,
/// election_ms and one_down_ms for an acquire, and two_down_grants out of two_down_tries.
Standings measure_quorum(Context& context, const Sandbox& sandbox);

}  // namespace xatm::bench::locks
