#pragma once

#include <optional>
#include <set>

#include "protocol/recovery_plan.hpp"
#include "recovery/scan.hpp"

namespace xatm::detail {

/// Ends the targets' sessions on one resource and waits, within `patience`, until they are gone.
/// Returns those that are not.
std::set<SessionId> end_sessions(ResourcePool& pool, Connection& connection, DatabaseId database,
                                 const FenceTargets& targets, Millis patience);

/// Fences and then lists. Without the fence a PREPARE still on its way would be missed, and
/// MariaDB could answer OK to a commit that it does not make.
[[nodiscard]] Listing fence_and_list(Visit& visit, const std::string& job,
                                     const FenceTargets& targets, const Owners& owners,
                                     Millis patience);

}  // namespace xatm::detail
