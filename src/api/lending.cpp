#include <fmt/format.h>

#include <xatm/mysql.hpp>
#include <xatm/postgres.hpp>

#include "resource/sql/mysql/connection.hpp"
#include "resource/sql/postgres/pqxx_shim.hpp"
#include "transaction/branch_state.hpp"

namespace xatm {
namespace {

template <class Kind>
Kind& connection_as(detail::SqlConnection& connection, std::string_view server) {
  if (auto* wanted = dynamic_cast<Kind*>(&connection)) {
    return *wanted;
  }
  throw Error{Errc::usage, fmt::format("resource '{}' is not {}", connection.resource(), server),
              "use with_mysql() for MySQL and MariaDB, and with_postgres() for PostgreSQL"};
}

}  // namespace

void with_mysql(const Branch& branch, const std::function<void(MYSQL*)>& work) {
  branch.state().attempt([&](detail::SqlConnection& connection) {
    connection_as<detail::mysql::MysqlConnection>(connection, "MySQL or MariaDB").lend(work);
  });
}

void with_postgres(const Branch& branch, const std::function<void(pqxx::transaction_base&)>& work) {
  branch.state().attempt([&](detail::SqlConnection& connection) {
    detail::postgres::lend_to_pqxx(
        connection_as<detail::postgres::PostgresConnection>(connection, "PostgreSQL"), work);
  });
}

}  // namespace xatm
