#pragma once

#include <optional>

#include "log/claims.hpp"
#include "log/log.hpp"
#include "log/sql/sql_store.hpp"

namespace xatm::detail {

/// A log in one of the job's own databases. A decision is a row that one of the transaction's
/// branches inserts, so a missing one may only be uncommitted so far: ask fate_of().
class SqlLog final : public Log {
 public:
  [[nodiscard]] static std::unique_ptr<Log> open(const LogSettings& settings);

  SqlLog(const std::shared_ptr<SqlStore>& store, const LogSettings& settings);

  [[nodiscard]] const std::string& resource() const { return store_->point().resource(); }

  /// Inserts the decision and stakes the claim, in the last resource's open transaction, which for
  /// an ItemsClaim must be at READ COMMITTED.
  /// @throws Error  also if the claim is taken, and then a transient one.
  void enter(Connection& last_resource, const TxId& id, const DecisionRecord& record,
             const std::optional<Claim>& claim) const;
  /// Replaces what enter() inserted.
  void amend(Connection& last_resource, const TxId& id, const DecisionRecord& record) const;

  struct Inquiry {
    Fate fate = Fate::undecided;
    DecisionRecord record{};  ///< Of one that is committed, and by then durable.
  };
  /// Only for a transaction whose row has been entered, as one with a prepared branch has.
  [[nodiscard]] Inquiry fate_of(const TxId& id);
  /// Others delete an owner's finished decisions only after taking it for dead. Unless this holds
  /// after fate_of(), "aborted" may mean committed, finished and forgotten.
  [[nodiscard]] bool has_counted_as_alive(Epoch owner, WriteCount since) const;

  /// Writes `change`, and with it makes a log that has lost its last writes the job's own again,
  /// under the same id, so that running processes can go on. `seen` is the most that any anchor has
  /// seen of it.
  void write_past_loss(const Mark& seen, const Change& change);

  /// A server can show a commit that is not yet on its disk, or on its standby's.
  void rely_on(Records& records) const override { records.touch(); }
  [[nodiscard]] WriteCount writes() const override { return store_->acknowledged(); }
  [[nodiscard]] Lease open_epoch() override;
  [[nodiscard]] WriteResult end_epoch(Epoch epoch) override;
  [[nodiscard]] bool is_alive(Epoch epoch) const override;
  [[nodiscard]] std::unique_ptr<WaitBoard> open_wait_board(Epoch own) override;
  [[nodiscard]] FileIdentity file() const override { return {}; }
  [[nodiscard]] bool is_in_place() const override { return store_->exists(); }
  [[nodiscard]] SqlLog* hosted() override { return this; }

 private:
  [[nodiscard]] std::unique_ptr<LifeLock> new_lock() const override;

  std::shared_ptr<SqlStore> store_;
  LogTable table_;  ///< Under its full name.
};

}  // namespace xatm::detail
