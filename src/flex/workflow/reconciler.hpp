#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "base/periodic.hpp"
#include "extension/services.hpp"
#include "flex/workflow/scheduler.hpp"
#include "flex/workflow/state_machine.hpp"

namespace xatm::detail {

class Services;

/// What stands behind a WorkflowEngine: makes attempts at runs, for their callers and in the
/// background, and finds in the log those that need one. Thread-safe.
class Reconciler {
 public:
  Reconciler(const Services& services, RunPattern& pattern, const flex::Retry& retry);
  ~Reconciler();

  [[nodiscard]] const Services& services() const { return services_; }
  [[nodiscard]] const Owner& owner() const { return lease_.owner; }

  /// A new id. The background leaves its run to the caller until let_go().
  [[nodiscard]] TxId hold();
  /// Has the background look at the run no later than `when`.
  void watch(const TxId& id, Timestamp when);
  /// `again` is when the background should take over, if the run needs that.
  void let_go(const TxId& id, std::optional<Timestamp> again);

  using Rule = std::function<Verdict(Records&, StoredRun)>;
  /// Applies `rule` to the run's record, if it has one, in a flushed write.
  [[nodiscard]] Verdict amend(const TxId& id, const Rule& rule);

  struct Progress {
    flex::Outcome outcome;
    std::optional<Timestamp> again{};
  };
  /// Carries the run out for as long as the verdicts say so.
  /// @throws Error  if the log failed.
  [[nodiscard]] Progress follow(const TxId& id, Verdict verdict, Standing standing);
  /// Reports the exception being handled, unless the same has just been reported.
  void report_trouble() noexcept;

  std::size_t reconcile(Millis patience);

 private:
  struct Tally {
    std::size_t unfinished = 0;
    std::size_t moving = 0;  ///< Of those, the ones that need no operator.
  };

  [[nodiscard]] Standing standing(const TxId& id, const StoredRun& run) const;
  [[nodiscard]] Verdict amend_unless_taken(const TxId& id, Epoch from, const Rule& rule);
  [[nodiscard]] Verdict record_fault(const TxId& id, Epoch from, StateMachine::Prospect prospect);
  /// `earlier` is how many of the run's attempts in a row outages have spoiled before this one.
  [[nodiscard]] Verdict record_outage(const TxId& id, Epoch from, std::size_t earlier);
  /// Returns that number, and forgets it.
  [[nodiscard]] std::size_t take_outages(const TxId& id);
  void report_stuck(const TxId& id, const StoredRun& run);
  [[nodiscard]] flex::Outcome conclude(const TxId& id, const StoredRun& run, RunEnd end);
  void attend(const TxId& id) noexcept;
  Tally survey();
  void background_survey() noexcept;
  void prune();

  Services services_;
  RunPattern& pattern_;
  Membership::Lease lease_;
  StateMachine state_machine_;

  mutable std::mutex mutex_;
  Sequence issued_{};
  std::set<Sequence> held_;
  std::map<TxId, std::size_t> outages_;  ///< Of the runs that wait for a database.
  std::string trouble_;                  ///< What was last reported.

  std::mutex prune_mutex_;
  std::atomic<bool> has_litter_ = true;  ///< Whether runs may have ended since the last pruning.

  Scheduler scheduler_;
  std::optional<Periodic> pruner_;
  std::optional<Periodic> surveyor_;
};

}  // namespace xatm::detail
