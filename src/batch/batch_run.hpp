#pragma once

#include <xatm/batch.hpp>

#include "transaction/coordinator.hpp"

namespace xatm::detail {

Summary run_batch(Coordinator& coordinator, const Batch& batch);

/// Reads the input and compares it with the log, as a run would, but begins and applies nothing.
/// `already_done` includes the items that were set aside for good.
[[nodiscard]] Summary preview_batch(Coordinator& coordinator, const Batch& batch);

/// Those that any run under this name has set aside for good, in the order in which it did.
[[nodiscard]] std::vector<FailedItem> rejected_items(Coordinator& coordinator,
                                                     const std::string& name);

}  // namespace xatm::detail
