#include <fmt/format.h>

#include <xatm/flex/undo.hpp>

#include "api/handles.hpp"
#include "extension/services.hpp"
#include "flex/undo/run_state.hpp"
#include "transaction/branch_state.hpp"

namespace xatm {
namespace detail {
namespace {

Millis checked_undo_wait(std::string_view name, Millis wait) {
  if (wait <= Millis::zero() || wait > std::chrono::days{24}) {
    throw Error{Errc::usage, fmt::format("UndoOptions::{} is {}ms", name, wait.count()),
                "give from 1ms to 24 days"};
  }
  return wait;
}

void require_undo_work(bool given) {
  if (!given) {
    throw Error{Errc::usage, "the undo log was given no work", "pass a function"};
  }
}

}  // namespace

class UndoLogState {
 public:
  UndoLogState(const Services& services, const flex::UndoOptions& options)
      : timeout_{checked_undo_wait("timeout", options.timeout)},
        lock_timeout_{checked_undo_wait(
            "lock_timeout", options.lock_timeout.value_or(services.config().lock_timeout))},
        pattern_{services},
        engine_{services, pattern_, options.retry} {}

  [[nodiscard]] const Birthplace& birthplace() const { return birthplace_; }
  [[nodiscard]] Millis lock_timeout() const { return lock_timeout_; }
  [[nodiscard]] undo::UndoResource& on(std::string_view resource) { return pattern_.on(resource); }
  [[nodiscard]] WorkflowEngine& engine() { return engine_; }

  flex::Outcome run(const std::function<void(flex::UndoRun&)>& work,
                    const flex::RunOptions& options) {
    const Uncancellable whole;
    const Deadline deadline = Clock::now() + timeout_;
    auto begun = engine_.begin(
        {.kind = RunKind::undo, .name = "undo log", .deadline = wall_time() + timeout_}, options);
    auto* run = std::get_if<HeldRun>(&begun);
    if (run == nullptr) {
      return std::get<flex::Outcome>(std::move(begun));
    }
    return UndoRunState{pattern_, std::move(*run), lock_timeout_, deadline}.drive(work);
  }

 private:
  Birthplace birthplace_;
  const Millis timeout_;
  const Millis lock_timeout_;
  undo::UndoPattern pattern_;
  WorkflowEngine engine_;
};

}  // namespace detail

namespace flex {

const std::string& UndoRun::id() const { return state_->id(); }

void UndoRun::branch(std::string_view resource, const std::function<void(Branch&)>& work) const {
  state_->branch(resource, work);
}

UndoLog::UndoLog(Manager& manager, const UndoOptions& options)
    : state_{std::make_unique<detail::UndoLogState>(detail::Services{manager}, options)} {}

detail::UndoLogState& UndoLog::state() const { return detail::usable_state(state_); }

void UndoLog::enrol(std::string_view resource, std::string_view table) {
  state().on(resource).enrol(std::string{table});
}

void UndoLog::withdraw(std::string_view resource, std::string_view table) {
  state().on(resource).withdraw(std::string{table});
}

Outcome UndoLog::run(const std::function<void(UndoRun&)>& work, const RunOptions& options) {
  detail::require_undo_work(work != nullptr);
  return state().run(work, options);
}

void UndoLog::local(std::string_view resource, const std::function<void(Branch&)>& work) {
  detail::require_undo_work(work != nullptr);
  state().on(resource).run_local(work, state().lock_timeout());
}

Result UndoLog::lock_rows(const Branch& branch, std::string_view table, std::string_view condition,
                          const Values& values) {
  return state()
      .on(branch.state().pool.name())
      .lock_rows(branch, std::string{table}, condition, values);
}

std::optional<Outcome> UndoLog::find(std::string_view once) {
  return state().engine().find(std::string{once});
}

std::size_t UndoLog::reconcile(std::chrono::milliseconds patience) {
  return state().engine().reconcile(patience);
}

}  // namespace flex
}  // namespace xatm

template struct xatm::detail::Dispose<xatm::detail::UndoLogState>;
