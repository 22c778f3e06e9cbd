#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include "log/group_commit.hpp"
#include "log/tables.hpp"
#include "log/wait_board.hpp"
#include "protocol/recovery_plan.hpp"

namespace xatm::detail {

class SqlLog;

/// The decision log, and the locks that tell who is alive. Thread-safe.
class Log {
 public:
  /// Null if there is none. It never creates one.
  [[nodiscard]] static std::unique_ptr<Log> open(const LogSettings& settings);
  /// Does nothing if there is one already.
  static void create(const LogSettings& settings, const std::string& job);
  /// Keeps whatever is left of a log under another name, so that a new one can be made.
  static void set_aside(const LogSettings& settings);
  /// Deletes a log, as far as it can.
  static void remove(const LogSettings& settings);

  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  virtual ~Log() = default;

  /// Calls `look` on a snapshot, without holding up any writer. The very last commit of a killed
  /// process can be missing from it, so never conclude "undecided" from a read: use write().
  template <class Look>
  auto read(const Look& look) const {
    std::invoke_result_t<Look, const Records&> result{};
    store_->read([&](const Records& records) { result = look(records); });
    return result;
  }

  using Notice = GroupCommit::Notice;
  [[nodiscard]] Notice announce() { return writer_.announce(); }
  [[nodiscard]] WriteResult try_write(const Change& change, Notice notice = {}) {
    return writer_.write(change, std::move(notice));
  }
  /// @throws Error  unless the change is durable.
  void write(const Change& change);
  void defer(Change change) { writer_.defer(std::move(change)); }
  /// Inside a write: makes sure that what it has read outlives a crash, before anyone acts on it.
  virtual void rely_on(Records& records) const = 0;

  /// Verifies and loads all that recovery needs.
  [[nodiscard]] LogState state(const Records& records) const;
  [[nodiscard]] LogState state() const;
  /// Only the header, the databases and their primaries: enough to judge an anchor.
  [[nodiscard]] LogState outline() const;
  /// A count that the log has durably reached. It makes no round trip.
  [[nodiscard]] virtual WriteCount writes() const = 0;

  /// Refuses new work if the owner's epoch has been closed or the log is full.
  void admit(const Records& records, Epoch owner) const;
  /// Records the decision to commit, if admit() lets it. A hosted log's come through its branches.
  void decide(Records& records, const TxId& id, const DecisionRecord& record) const;

  /// Takes the next epoch. It counts as alive for as long as `lock` exists.
  struct Lease {
    Owner owner;
    std::unique_ptr<LifeLock> lock;
  };
  [[nodiscard]] virtual Lease open_epoch();
  /// For an owner that leaves nothing to recover.
  [[nodiscard]] virtual WriteResult end_epoch(Epoch epoch);

  [[nodiscard]] virtual bool is_alive(Epoch epoch) const = 0;
  /// Who of those in `state` is alive now.
  [[nodiscard]] Owners owners(const LogState& state) const;

  /// Lets one process at a time finish the work of the dead. Null if it is not free in time.
  [[nodiscard]] std::unique_ptr<LifeLock> lock_recovery(Millis patience) const;

  /// It must not outlive the log.
  [[nodiscard]] virtual std::unique_ptr<WaitBoard> open_wait_board(Epoch own) = 0;

  [[nodiscard]] virtual FileIdentity file() const = 0;
  /// Whether the settings still lead to the log that is open.
  [[nodiscard]] virtual bool is_in_place() const = 0;
  /// Null for a local log.
  [[nodiscard]] virtual SqlLog* hosted() = 0;

 protected:
  Log(std::shared_ptr<Store> store, const LogSettings& settings);

  [[nodiscard]] static EpochRecord this_process();
  [[nodiscard]] const LogSettings& settings() const { return settings_; }
  [[nodiscard]] virtual std::unique_ptr<LifeLock> new_lock() const = 0;

 private:
  LogSettings settings_;
  std::shared_ptr<Store> store_;
  GroupCommit writer_;
};

}  // namespace xatm::detail
