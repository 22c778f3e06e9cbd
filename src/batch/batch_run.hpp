#pragma once

#include <xatm/batch.hpp>

#include "transaction/coordinator.hpp"

namespace xatm::detail {

Summary run_batch(Coordinator& coordinator, const Batch& batch);

/// Reads the input and compares it with the log, as a run would, but begins and applies nothing.
/// `already_done` includes the items that were set aside for good.
[[nodiscard]] Summary preview_batch(Coordinator& coordinator, const Batch& batch);

}  // namespace xatm::detail
