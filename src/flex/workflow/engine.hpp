#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <xatm/flex/outcome.hpp>
#include <xatm/flex/retry.hpp>

#include "base/time.hpp"
#include "flex/workflow/pattern.hpp"

namespace xatm::detail {

class Services;
class Reconciler;

/// A run that its caller's thread is driving. It keeps its record, and nobody else touches it
/// unless its deadline passes. Call one of the three endings, once; none of them throws for a
/// fault.
class HeldRun {
 public:
  HeldRun(Reconciler& reconciler, TxId id, StoredRun run);
  HeldRun(HeldRun&& other) noexcept;
  HeldRun& operator=(HeldRun&&) = delete;
  /// Without an ending, the background takes over as it would after a crash.
  ~HeldRun();

  [[nodiscard]] const TxId& id() const { return id_; }
  [[nodiscard]] const StoredRun& stored() const { return run_; }

  /// While `trying`: records a further step, before it is begun. One flush.
  /// @throws Error  if that failed, or Errc::timeout if the run has been turned back.
  void add_step(StoredStep step);

  /// Carries out the phase that the run was begun in, which is not `trying`.
  [[nodiscard]] flex::Outcome finish();
  /// Flushes the decision to go forward, and carries it out. Past the deadline it goes backward.
  [[nodiscard]] flex::Outcome confirm();
  /// Flushes the decision to go backward, and carries it out.
  [[nodiscard]] flex::Outcome turn_back(const TurnBack& turn);

 private:
  [[nodiscard]] flex::Outcome end(const std::optional<RunPhase>& phase, const TurnBack& turn);

  Reconciler* reconciler_;  ///< Null once the run has been let go.
  TxId id_;
  StoredRun run_;
};

/// The one durable engine: it records runs in the log, retries them with pauses that survive a
/// restart, parks them, obeys rulings, and takes over from the dead. Thread-safe.
class WorkflowEngine {
 public:
  /// Takes an epoch of its own, so its runs are free for others as soon as it is destroyed. It
  /// starts calling `pattern` at once, from its own threads: make it the last member.
  WorkflowEngine(const Services& services, RunPattern& pattern, const flex::Retry& retry);
  WorkflowEngine(const WorkflowEngine&) = delete;
  WorkflowEngine& operator=(const WorkflowEngine&) = delete;
  ~WorkflowEngine();

  /// Flushes the record of a new run, of which the pattern has filled in its part. If the `once`
  /// key has been used, gives that run's outcome instead.
  /// @throws InDoubt, Error  as flex::Runner::run() does.
  [[nodiscard]] std::variant<HeldRun, flex::Outcome> begin(StoredRun run,
                                                           const flex::RunOptions& options);

  /// As the members of flex::Runner.
  [[nodiscard]] std::optional<flex::Outcome> find(const std::string& once);
  std::size_t reconcile(Millis patience);

 private:
  std::unique_ptr<Reconciler> reconciler_;
};

}  // namespace xatm::detail
