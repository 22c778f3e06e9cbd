#include "resource/sql/replication.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace xatm::detail {
namespace {

// Each kind of server runs one of the two comments. A replica cannot share either id with its
// source.
constexpr std::string_view mysql_identity =
    "SELECT /*M! CONCAT('server_id ', @@global.server_id) */ "
    "/*!80000 CONCAT('server_uuid ', @@global.server_uuid) */, '0'";

// pg_control_checkpoint() would show the old timeline for minutes after a promotion.
constexpr std::string_view postgres_identity =
    "SELECT 'system ' || system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8)";

// pg_settings hides primary_conninfo from most accounts. It can hold a password, so only the name
// leaves the server. Of pg_stat_replication they see the names, but not sync_state.
constexpr std::string_view postgres_replication =
    "current_setting('synchronous_standby_names') AS standby_names, "
    "pg_last_wal_receive_lsn() IS NOT NULL AND concat(current_setting('recovery_target'), "
    "current_setting('recovery_target_lsn'), current_setting('recovery_target_name'), "
    "current_setting('recovery_target_time'), current_setting('recovery_target_xid')) = '' "
    "AS promoted, "
    "CASE WHEN pg_last_wal_receive_lsn() IS NOT NULL THEN (SELECT btrim(substring(setting FROM "
    "'application_name *= *(''[^'']*''|[^ &]*)'), '''') FROM pg_settings WHERE name = "
    "'primary_conninfo') END AS own_name, "
    "current_setting('cluster_name') AS cluster_name, receiver, is_logical "
    "FROM pg_control_system() LEFT JOIN (SELECT r.application_name AS receiver, a.datid IS NOT "
    "NULL AS is_logical FROM pg_stat_replication r JOIN pg_stat_activity a USING (pid) WHERE "
    "r.application_name <> 'pg_basebackup') receivers ON true";

ServerIdentity identity_in(const Row& row) {
  return {row[0].as<std::string>(),
          parse_number<std::uint32_t>(row[1].as<std::string>(), 16).value()};
}

Result ask_postgres_of_wal(SqlConnection& connection, const std::string& sql) {
  try {
    return connection.ask(sql);
  } catch (const Error& error) {
    const std::string& state = error.server_code();
    if (state != "42501" && state != "42883" && state != "0A000" && state != "55000") {
      throw;
    }
    throw unsuitable(connection.resource(),
                     "does not tell whether it has failed over: " + error.cause(),
                     "let this account read that; or, if no failover there can lose a commit, set "
                     "`lossless_failover = true` for the resource");
  }
}

}  // namespace

ServerIdentity read_mysql_identity(SqlConnection& connection) {
  return identity_in(connection.ask(std::string{mysql_identity})[0]);
}

ServerIdentity read_postgres_identity(SqlConnection& connection) {
  return identity_in(ask_postgres_of_wal(
      connection, fmt::format("{} FROM pg_control_system()", postgres_identity))[0]);
}

Primary read_postgres_primary(SqlConnection& connection) {
  const Result rows = ask_postgres_of_wal(
      connection, fmt::format("{}, {}", postgres_identity, postgres_replication));
  std::vector<WalReceiver> receivers;
  for (const Row& row : rows) {
    if (const auto name = row["receiver"].as<std::optional<std::string>>()) {
      receivers.push_back({*name, row["is_logical"].as<bool>() ? WalReceiver::Kind::logical
                                                               : WalReceiver::Kind::physical});
    }
  }
  const Row& row = rows[0];
  Primary primary{identity_in(row),
                  synchronous_standbys(row["standby_names"].as<std::string>(), receivers)};
  if (row["promoted"].as<bool>()) {
    primary.promotion = {row["own_name"].as<std::optional<std::string>>(),
                         row["cluster_name"].as<std::string>()};
  }
  return primary;
}

}  // namespace xatm::detail
