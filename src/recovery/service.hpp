#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/periodic.hpp"
#include "base/turnstile.hpp"
#include "job/events.hpp"
#include "job/meter.hpp"
#include "job/transaction_table.hpp"
#include "recovery/pass.hpp"

namespace xatm::detail {

/// One epoch of a job, as recovery sees it. It recovers at the start, opens the epoch, repeats its
/// passes in the background, and keeps work away from a log or a database that it distrusts.
/// Thread-safe.
class RecoveryService {
 public:
  RecoveryService(Job& job, TransactionTable& transactions, Events& events, Meter& meter);
  ~RecoveryService();

  [[nodiscard]] Log& log() { return *log_; }
  [[nodiscard]] const Owner& owner() const { return lease_.owner; }

  /// Throws what the last pass held against the log or a new primary, if it still holds. It makes
  /// no round trip unless there was something.
  void require_trusted_log();
  /// The same, but it asks the servers, since a failover may have come after that pass. Call it
  /// before answering from the log alone that work is done.
  void require_no_failover();

  /// A new connection, proved to lead to the right database and tagged as this epoch's.
  [[nodiscard]] std::unique_ptr<Connection> connect(ResourcePool& pool);

  void wake() { background_->wake(); }
  /// Has the servers end the sessions of transactions that were cut. It does not wait, and a pass
  /// that is held up elsewhere does not delay it.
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

  Job& job_;
  TransactionTable& transactions_;
  Events& events_;
  Meter& meter_;
  std::shared_ptr<Log> log_;
  Log::Lease lease_;

  Turnstile passes_{1};
  Sequence anchored_through_{};        ///< Guarded by passes_.
  std::set<std::string> failed_over_;  ///< Resources that await adoption. Guarded likewise.
  Millis retry_pause_{};               ///< The background thread's alone.

  mutable std::mutex distrust_mutex_;
  std::optional<Error> distrust_;

  std::optional<Periodic> background_;
  std::optional<Periodic> reaper_;
};

}  // namespace xatm::detail
