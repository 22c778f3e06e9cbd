#pragma once

#include "transaction/transaction_state.hpp"

namespace xatm::detail {

/// Transaction::insert(): one thread for each branch.
void insert_at_once(TransactionState& transaction, const std::vector<Destination>& tables,
                    std::span<const Values> rows);

}  // namespace xatm::detail
