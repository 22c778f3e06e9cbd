#include "flex/undo/open_branches.hpp"

#include <mutex>
#include <set>

namespace xatm::detail::undo {
namespace {

struct OpenBranches {
  std::mutex mutex;
  std::set<const BranchState*> states;
};

OpenBranches& open_branches() {
  static auto* const all = new OpenBranches;  // a static UndoLog may outlive any other static
  return *all;
}

}  // namespace

OpenBranch::OpenBranch(const Branch& branch) : state_{&branch.state()} {
  const std::lock_guard lock{open_branches().mutex};
  open_branches().states.insert(state_);
}

OpenBranch::~OpenBranch() {
  const std::lock_guard lock{open_branches().mutex};
  open_branches().states.erase(state_);
}

void refuse_message_in_run(const Branch& branch) {
  const std::lock_guard lock{open_branches().mutex};
  if (open_branches().states.contains(&branch.state())) {
    throw Error{Errc::usage,
                "a branch of the undo log commits at once, so its message would stay sent if the "
                "run were undone",
                "post it once the run is done, or use XA or a saga"};
  }
}

}  // namespace xatm::detail::undo
