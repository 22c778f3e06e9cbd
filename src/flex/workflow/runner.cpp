#include <xatm/flex/runner.hpp>

#include "api/handles.hpp"
#include "extension/local_transactions.hpp"
#include "flex/workflow/engine.hpp"
#include "flex/workflow/registry.hpp"

namespace xatm {
namespace detail {

class RunnerState {
 public:
  RunnerState(const Services& services, flex::Definitions definitions, const flex::Retry& retry)
      : registry_{services, std::move(definitions)}, engine_{services, registry_, retry} {}

  [[nodiscard]] const Birthplace& birthplace() const { return birthplace_; }
  [[nodiscard]] WorkflowEngine& engine() { return engine_; }

  flex::Outcome run(std::string_view name, const Values& payload, const flex::RunOptions& options) {
    const Uncancellable whole;
    auto begun = engine_.begin(registry_.draft(name, payload), options);
    auto* run = std::get_if<HeldRun>(&begun);
    if (run == nullptr) {
      return std::get<flex::Outcome>(std::move(begun));
    }
    if (run->stored().phase != RunPhase::trying) {
      return run->finish();
    }
    const auto turn = registry_.reserve(run->id(), run->stored());
    return turn ? run->turn_back(*turn) : run->confirm();
  }

 private:
  Birthplace birthplace_;
  Registry registry_;
  WorkflowEngine engine_;
};

}  // namespace detail

namespace flex {

Runner::Runner(Manager& manager, Definitions definitions) {
  const Retry retry = definitions.retry;
  state_ = std::make_unique<detail::RunnerState>(detail::Services{manager}, std::move(definitions),
                                                 retry);
}

detail::RunnerState& Runner::state() const { return detail::usable_state(state_); }

Outcome Runner::run(std::string_view name, const Values& payload, const RunOptions& options) {
  return state().run(name, payload, options);
}

std::optional<Outcome> Runner::find(std::string_view once) {
  return state().engine().find(std::string{once});
}

std::size_t Runner::reconcile(std::chrono::milliseconds patience) {
  return state().engine().reconcile(patience);
}

}  // namespace flex
}  // namespace xatm

template struct xatm::detail::Dispose<xatm::detail::RunnerState>;
