#pragma once

#include <optional>
#include <string>
#include <xatm/transaction.hpp>

#include "log/claims.hpp"
#include "transaction/coordinator.hpp"

namespace xatm::detail {

/// The receipt for work that `winner` has already committed. It waits, within the finish timeout,
/// for the winner's own branches, and lists those that are still pending.
/// @throws Mixed  if the winner is known not to have committed everywhere.
[[nodiscard]] Receipt already_done(Coordinator& coordinator, const std::string& winner);

/// The same wait for a batch: how many of its committed items are pending, whoever committed them.
[[nodiscard]] std::uint64_t pending_items(Coordinator& coordinator, BatchId run);

[[nodiscard]] Error mixed_error(const std::string& detail);

}  // namespace xatm::detail
