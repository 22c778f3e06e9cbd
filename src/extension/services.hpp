#pragma once

#include <xatm/manager.hpp>

#include "log/membership.hpp"
#include "log/record_store.hpp"

namespace xatm::detail {

/// All that xatm::flex and xatm::lock may use of a Manager, which must outlive it. Thread-safe, and
/// cheap to copy.
class Services {
 public:
  /// @throws Error  if the Manager was moved from, or inherited through fork().
  explicit Services(const Manager& manager);

  [[nodiscard]] const Config& config() const;
  [[nodiscard]] const Owner& owner() const;
  [[nodiscard]] RecordStore& records() const;
  [[nodiscard]] Membership& membership() const;
  void report(const Event& event) const noexcept;

  /// As RecoveryService has them.
  void require_trusted_log() const;
  void require_no_failover() const;

 private:
  friend class LocalTransactions;

  Coordinator* coordinator_;
};

}  // namespace xatm::detail
