#pragma once

#include "transaction/branch_state.hpp"
#include "transaction/coordinator.hpp"

namespace xatm::detail {

// Each asks, for up to `finish_timeout`, how a commit ended that went unanswered. Each returns
// done, refused or unknown.

/// For a transaction's only writer.
[[nodiscard]] Reply inquire_at_server(Coordinator& coordinator, BranchState& branch);
/// For its last resource.
[[nodiscard]] Reply inquire_at_log(Coordinator& coordinator, BranchState& branch,
                                   const Proposal& proposal);

}  // namespace xatm::detail
