#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>
#include <xatm/flex/outcome.hpp>
#include <xatm/flex/retry.hpp>
#include <xatm/flex/steps.hpp>
#include <xatm/handle.hpp>
#include <xatm/manager.hpp>

namespace xatm {

namespace detail {
class RunnerState;
}

namespace flex {

/// All that a Runner can run, under names that differ.
struct Definitions {
  std::vector<Saga> sagas{};
  std::vector<Tcc> tccs{};
  Retry retry{};
};

/// Runs sagas and TCCs, and finishes those that a crash or a fault left behind; see
/// docs/guide/sagas.md.
///
/// All members are thread-safe. The Manager, and whatever the steps refer to, must outlive it.
/// Any number of Runners may share a Manager or a log.
///
/// Its destructor waits for attempts that are under way. The next Runner takes over what is
/// unfinished.
class Runner {
 public:
  /// Creates the barrier's table where it is missing, and starts on unfinished runs in the
  /// background, so steps may be called at once.
  /// @throws Error  if a definition is faulty, or a database that is up cannot have the table.
  Runner(Manager& manager, Definitions definitions);

  /// Records a run of the saga or TCC `name`, and drives it on this thread until it ends or a fault
  /// calls for a pause. What steps throw ends up in the Outcome.
  /// @throws InDoubt  the log failed, and the run may or may not have started. Repeat it only under
  ///                  the same `once` key.
  /// @throws Error    nothing was started.
  [[nodiscard]] Outcome run(std::string_view name, const Values& payload = {},
                            const RunOptions& options = {});

  /// How the run under a `once` key stands; nothing if there has been none.
  [[nodiscard]] std::optional<Outcome> find(std::string_view once);

  /// Looks for unfinished runs now, waits up to `patience` for them to end or be parked, and prunes
  /// the barrier. Returns how many are left, parked ones included. It leaves out those that a live
  /// caller or another live Runner is driving. The background does all this unasked.
  std::size_t reconcile(std::chrono::milliseconds patience);

 private:
  [[nodiscard]] detail::RunnerState& state() const;

  detail::Handle<detail::RunnerState> state_;
};

}  // namespace flex
}  // namespace xatm
