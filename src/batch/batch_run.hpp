#pragma once

#include <xatm/batch.hpp>

#include "transaction/coordinator.hpp"

namespace xatm::detail {

Summary run_batch(Coordinator& coordinator, const Batch& batch);

}  // namespace xatm::detail
