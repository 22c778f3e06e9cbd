#pragma once

#include <map>
#include <string>
#include <string_view>

#include "flex/undo/undo_resource.hpp"
#include "flex/workflow/pattern.hpp"

namespace xatm::detail::undo {

/// Ends runs of the undo log for the WorkflowEngine. Each branch is one of the run's steps.
class UndoPattern final : public RunPattern {
 public:
  explicit UndoPattern(const Services& services);

  /// @throws Error  Errc::usage if there is no such resource.
  [[nodiscard]] UndoResource& on(std::string_view resource);

  [[nodiscard]] std::optional<std::string> objection(const StoredRun& run) const override;
  RunEnd carry_out(const TxId& id, const StoredRun& run) override;
  void prune(const FinishedRuns& finished) override;

 private:
  Services services_;
  std::map<std::string, UndoResource, std::less<>> resources_;
};

}  // namespace xatm::detail::undo
