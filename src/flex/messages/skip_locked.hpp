#pragma once

#include "extension/local_transactions.hpp"

namespace xatm::detail {

/// A relay passes over rows that others hold, which not every supported server can do.
/// @throws Error  Errc::unsuitable_server
void require_skip_locked(const LocalTransactions& local);

}  // namespace xatm::detail
