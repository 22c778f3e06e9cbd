#pragma once

#include <memory>

#include "log/decision_log.hpp"
#include "log/membership.hpp"
#include "log/record_store.hpp"
#include "log/tables.hpp"
#include "protocol/recovery_plan.hpp"

namespace xatm::detail {

/// An open log. Only recovery and the admin commands need the whole of it. Thread-safe.
class Log : public RecordStore, public Membership, public DecisionLog {
 public:
  /// Verifies and loads all that recovery needs.
  [[nodiscard]] LogState state(const Records& records) const;
  [[nodiscard]] LogState state() const;
  /// Only the header, the databases and their primaries: enough to judge an anchor.
  [[nodiscard]] LogState outline() const;
  /// Who of those in `state` is alive now.
  [[nodiscard]] Owners owners(const LogState& state) const;
  /// Lets one process at a time finish the work of the dead. Null if it is not free in time.
  [[nodiscard]] std::unique_ptr<LifeLock> lock_recovery(Millis patience) const;

  [[nodiscard]] virtual FileIdentity file() const = 0;
  /// Whether its location still leads to the log that is open.
  [[nodiscard]] virtual bool is_in_place() const = 0;

  [[nodiscard]] Lease open_epoch() override;
  [[nodiscard]] WriteResult end_epoch(Epoch epoch) override;
  void admit(const Records& records, Epoch owner) const final;
  void forget(const TxId& id) final;

 protected:
  Log(std::shared_ptr<Store> store, const LogSettings& settings)
      : RecordStore{std::move(store), settings}, settings_{settings} {}

  [[nodiscard]] static EpochRecord this_process();
  [[nodiscard]] const LogSettings& settings() const { return settings_; }
  [[nodiscard]] virtual std::unique_ptr<LifeLock> new_lock() const = 0;

 private:
  LogSettings settings_;
};

}  // namespace xatm::detail
