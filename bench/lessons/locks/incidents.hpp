#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lessons/kit/context.hpp"
#include "lessons/kit/sandbox.hpp"

namespace xatm::bench::locks {

inline constexpr std::int64_t first_deposit = 1;
inline constexpr std::int64_t second_deposit = 10;

/// The first holder reads a balance. After the incident, a second tries for the lock, and makes
/// its deposit if it gets in. Then the first adds its own to what it read. There are three
/// balances: one under a naive lock, and two under xatm's, of which one is fenced.
struct Aftermath {
  std::string incident{};
  bool two_naive_holders = false;
  std::int64_t naive_lost = 0;
  bool two_holders = false;
  std::int64_t unfenced_lost = 0;  ///< Cents that were acknowledged, and are not there.
  std::int64_t fenced_lost = 0;
  bool first_refused = false;  ///< By the fence.
};

/// The sandbox needs redis, redlock and etcd.
std::vector<Aftermath> stage_incidents(const Servers& servers, const Sandbox& sandbox);

/// The member that leads now.
std::string etcd_leader(const Sandbox& sandbox);

/// The entrant "etcd" kills the leader, and then a second member. Its counters are all_up_ms,
/// election_ms and one_down_ms for an acquire, and two_down_grants out of two_down_tries.
Standings measure_quorum(Context& context, const Sandbox& sandbox);

/// Tries for a lock in the way that is usually taught: SET NX PX on a Redis or on most of several,
/// or a key with a lease on etcd. Nothing renews or releases it.
[[nodiscard]] bool take_naively(const std::string& url, const std::string& key,
                                std::chrono::seconds ttl);

}  // namespace xatm::bench::locks
