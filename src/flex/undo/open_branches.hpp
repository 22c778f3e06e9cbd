#pragma once

#include <xatm/manager.hpp>

namespace xatm::detail::undo {

/// While it lives, a branch is known to belong to a run of the undo log. Thread-safe.
class OpenBranch {
 public:
  explicit OpenBranch(const Branch& branch);
  OpenBranch(const OpenBranch&) = delete;
  OpenBranch& operator=(const OpenBranch&) = delete;
  ~OpenBranch();

 private:
  const BranchState* state_;
};

/// @throws Error  Errc::usage for such a branch, since no rollback could call a message back.
void refuse_message_in_run(const Branch& branch);

}  // namespace xatm::detail::undo
