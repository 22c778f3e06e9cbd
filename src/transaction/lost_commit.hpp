#pragma once

#include "transaction/branch_state.hpp"
#include "transaction/coordinator.hpp"

namespace xatm::detail {

/// Asks the server how a one-phase commit ended that it has not answered, for up to
/// `finish_timeout`. Returns `lost` if the server cannot tell.
[[nodiscard]] Answer inquire_after_commit(Coordinator& coordinator, BranchState& branch,
                                          const Answer& lost);

}  // namespace xatm::detail
