#pragma once

#include <functional>
#include <xatm/manager.hpp>

#include "transaction/transaction_state.hpp"

namespace xatm::detail {

/// Manager::run(): the work in a transaction, again after transient errors, and not at all if its
/// claim is already held. `retried` may be empty.
Receipt run(Coordinator& coordinator, const Options& options, Attributes attributes,
            const Manager::Work& work, const std::function<void()>& retried = {});

/// The failure itself, for a caller to whom the transaction means nothing.
[[nodiscard]] Error without_heading(const RolledBack& error);

}  // namespace xatm::detail
