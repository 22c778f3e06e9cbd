#pragma once

#include <optional>
#include <string>
#include <xatm/flex/undo.hpp>

#include "base/process.hpp"
#include "flex/undo/pattern.hpp"
#include "flex/workflow/engine.hpp"

namespace xatm::detail {

/// A run of the undo log, from its record in the log until its caller has been told the outcome.
class UndoRunState {
 public:
  UndoRunState(undo::UndoPattern& pattern, HeldRun run, Millis lock_timeout, Deadline deadline)
      : pattern_{pattern},
        run_{std::move(run)},
        id_{to_string(run_.id())},
        lock_timeout_{lock_timeout},
        deadline_{deadline} {}

  [[nodiscard]] const std::string& id() const { return id_; }
  void branch(std::string_view resource, const undo::UndoResource::Work& work);

  /// Calls the user's work, and ends the run accordingly.
  [[nodiscard]] flex::Outcome drive(const std::function<void(flex::UndoRun&)>& work);

 private:
  void commit_branch(std::string_view resource, const undo::UndoResource::Work& work);
  /// Call it while an exception is being handled.
  void doom();

  Birthplace birthplace_;
  undo::UndoPattern& pattern_;
  HeldRun run_;
  const std::string id_;
  const Millis lock_timeout_;
  const Deadline deadline_;
  bool in_branch_ = false;
  std::optional<std::string> failure_;  ///< The first.
};

}  // namespace xatm::detail
