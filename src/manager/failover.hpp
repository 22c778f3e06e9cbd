#pragma once

#include "manager/in_flight.hpp"
#include "manager/inspection.hpp"

// What a running job does about a failover, besides refusing it.

namespace xatm::detail {

/// Whether any resource within reach leads to a server that the log does not have on record.
[[nodiscard]] bool may_have_failed_over(Job& job, const Log& log);

/// Writes to the rescue log how this Manager's unfinished transactions end, where the log no longer
/// proves it, so that `xatm adopt` need not ask a person. It finishes none of them.
void record_own_outcomes(const Job& job, const Inspection& inspection, InFlight& in_flight);

}  // namespace xatm::detail
