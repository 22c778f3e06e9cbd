#pragma once

#include <xatm/manager.hpp>

#include "transaction/coordinator.hpp"

namespace xatm::detail {

/// The way behind a Manager and a Transaction.
struct Access {
  static Coordinator& coordinator(const Manager& manager) { return manager.coordinator(); }
  static TransactionState& state(const Transaction& tx) { return tx.state(); }
  static Manager manager_on(Platform platform, const Config& config, EventSink events) {
    return Manager{std::make_unique<Coordinator>(config, std::move(events), std::move(platform))};
  }
};

}  // namespace xatm::detail
