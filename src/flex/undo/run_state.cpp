#include "flex/undo/run_state.hpp"

#include <fmt/format.h>

namespace xatm::detail {
namespace {

/// The run's whole record is written again for each one.
constexpr std::size_t most_branches = 100;

}  // namespace

void UndoRunState::doom() {
  birthplace_.refuse_if_inherited();
  if (!failure_) {
    failure_ = current_fault();
  }
}

void UndoRunState::commit_branch(std::string_view resource, const undo::UndoResource::Work& work) {
  const auto step = static_cast<std::uint32_t>(run_.stored().steps.size());
  if (step == most_branches) {
    throw Error{Errc::limit, fmt::format("a run has at most {} branches", most_branches),
                "do more in each branch"};
  }
  if (!work) {
    throw Error{Errc::usage, "a branch was given no work", "pass a function"};
  }
  undo::UndoResource& target = pattern_.on(resource);
  // The log hears of the branch first: after a crash, only what it names is rolled back.
  const std::string name{undo::branch_name};
  run_.add_step({name, std::string{resource}});
  if (target.run_branch({run_.id(), step, name, run_.stored().owner}, work, lock_timeout_,
                        deadline_) == Barrier::Passage::barred) {
    throw Error{Errc::timeout, std::string{run_timed_out},
                "run it again, with a longer UndoOptions::timeout"};
  }
}

void UndoRunState::branch(std::string_view resource, const undo::UndoResource::Work& work) {
  birthplace_.refuse_if_inherited();
  const bool nested = std::exchange(in_branch_, true);
  try {
    if (failure_) {
      throw Error{Errc::usage, "the run has already failed: " + *failure_,
                  "let a branch's error pass, and start a new run"};
    }
    if (nested) {
      // It would commit before the outer one, yet be undone before it too.
      throw Error{Errc::usage, "a branch was begun inside another", "run them one after another"};
    }
    commit_branch(resource, work);
    in_branch_ = false;
  } catch (...) {
    in_branch_ = nested;
    doom();  // it may have committed unheard, so the run cannot go on as if it had not
    throw;
  }
}

flex::Outcome UndoRunState::drive(const std::function<void(flex::UndoRun&)>& work) {
  flex::UndoRun handle{*this};
  try {
    work(handle);
  } catch (...) {
    doom();
  }
  birthplace_.refuse_if_inherited();
  return failure_ ? run_.turn_back({*failure_}) : run_.confirm();
}

}  // namespace xatm::detail
