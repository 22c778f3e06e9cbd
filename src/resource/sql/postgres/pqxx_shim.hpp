#pragma once

#include <functional>
#include <pqxx/pqxx>

#include "resource/sql/postgres/connection.hpp"

namespace xatm::detail::postgres {

/// Shows the open branch to `work` as a libpqxx transaction, and turns libpqxx's database failures
/// into Errors.
void lend_to_pqxx(PostgresConnection& connection,
                  const std::function<void(pqxx::transaction_base&)>& work);

}  // namespace xatm::detail::postgres
