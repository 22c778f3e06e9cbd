#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/periodic.hpp"
#include "base/process.hpp"
#include "base/turnstile.hpp"
#include "job/meter.hpp"
#include "job/transaction_table.hpp"
#include "recovery/events.hpp"
#include "transaction/async_phase_two.hpp"
#include "transaction/deadlock_watch.hpp"

namespace xatm::detail {

/// What stands behind a Manager: one epoch of one job, with its connections and its background
/// recovery. Thread-safe.
class Coordinator {
 public:
  Coordinator(const Config& config, EventSink sink);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator();

  [[nodiscard]] const Birthplace& birthplace() const { return birthplace_; }
  [[nodiscard]] Job& job() { return job_; }
  [[nodiscard]] const Config& config() const { return job_.config(); }
  [[nodiscard]] Log& log() { return *log_; }
  [[nodiscard]] const Owner& owner() const { return lease_.owner; }
  [[nodiscard]] Events& events() { return events_; }
  [[nodiscard]] DeadlockWatch& deadlocks() { return *deadlocks_; }
  [[nodiscard]] Meter& meter() { return meter_; }
  [[nodiscard]] TransactionTable& transactions() { return transactions_; }
  [[nodiscard]] AsyncPhaseTwo& async_phase_two() { return async_phase_two_; }

  /// Throws what the last recovery pass held against the log or a new primary, if it still holds.
  /// It makes no round trip unless there was something.
  void require_trusted_log();
  /// The same, but it asks each server, since a failover may have come after that pass. Call it
  /// before answering from the log alone that work is done.
  void require_no_failover();

  /// Transactions take turns as a whole, and each then finds a connection to every resource. With
  /// a queue for each resource, two of them could each hold what the other waits for.
  [[nodiscard]] Turnstile::Turn take_turn(Deadline deadline);

  /// A new connection, proved to lead to the right database and tagged as this epoch's.
  [[nodiscard]] std::unique_ptr<Connection> connect(ResourcePool& pool);

  void wake_recovery() { background_->wake(); }
  /// Has the servers end the sessions of transactions that were cut. It does not wait, and a
  /// recovery pass that is held up elsewhere does not delay it.
  void end_cut_sessions() { reaper_->wake(); }

 private:
  [[nodiscard]] Scan start();
  void publish(const Scan& scan, const RecoveryReport& report);
  void enrol(Scan& scan);
  void note_distrust(const Scan& scan);
  [[nodiscard]] std::optional<Error> distrust() const;
  /// One pass of recovery and anchoring. Returns whether it left nothing to do.
  bool refresh();
  [[nodiscard]] Millis background_pass();
  void reap();
  [[nodiscard]] bool has_own_work();
  void close();

  Birthplace birthplace_;
  Job job_;
  Events events_;
  Meter meter_;
  Turnstile turnstile_;
  TransactionTable transactions_;
  std::shared_ptr<Log> log_;
  Log::Lease lease_;

  std::mutex pass_mutex_;
  Sequence anchored_through_{};        ///< Guarded by pass_mutex_.
  std::set<std::string> failed_over_;  ///< Resources that await adoption. Guarded likewise.
  Millis retry_pause_{};               ///< The background thread's alone.

  mutable std::mutex distrust_mutex_;
  std::optional<Error> distrust_;

  std::optional<Periodic> background_;
  std::optional<Periodic> reaper_;
  std::optional<DeadlockWatch> deadlocks_;
  AsyncPhaseTwo async_phase_two_{*this};
};

}  // namespace xatm::detail
