#include "resource/sql/postgres/diagnosis.hpp"

#include <fmt/format.h>

#include "resource/sql/postgres/guard.hpp"

namespace xatm::detail::postgres {

using Level = Finding::Level;

std::vector<Wait> read_waits(SqlConnection& connection) {
  // A prepared holder is pid 0. It is the one with a lock on what the waiter wants, and is named by
  // the lock that it holds on its own transaction number. Another role's query_start is hidden, and
  // waitstart came in version 14.
  return waits_from(connection.ask(
      "WITH l AS MATERIALIZED (SELECT pid, granted, locktype, virtualtransaction AS owner, "
      "(to_jsonb(pg_locks) ->> 'waitstart')::timestamptz AS since, transactionid, "
      "ROW(locktype, database, relation, page, tuple, transactionid, classid, objid, "
      "objsubid)::text AS target FROM pg_locks WHERE NOT granted OR pid IS NULL) "
      "SELECT DISTINCT w.pid, b.pid, own.transactionid::text, a.usename, "
      "greatest(extract(epoch FROM now() - coalesce(w.since, a.query_start)), 0)::bigint, (SELECT "
      "floor(greatest(extract(epoch FROM now() - state_change), 0))::bigint FROM pg_stat_activity "
      "WHERE pid = b.pid), w.locktype = 'relation' "
      "FROM l w JOIN pg_stat_activity a ON a.pid = w.pid AND NOT w.granted "
      "CROSS JOIN unnest(pg_blocking_pids(w.pid)) b(pid) "
      "LEFT JOIN l h ON b.pid = 0 AND h.pid IS NULL AND h.target = w.target "
      "LEFT JOIN l own ON own.pid IS NULL AND own.owner = h.owner AND own.locktype = "
      "'transactionid'"));
}

std::vector<Finding> examine_server(SqlConnection& connection, const Config& config) {
  const Result settings = connection.ask(
      "SELECT current_setting('server_version') AS version, "
      "current_setting('max_prepared_transactions')::int AS slots, "
      "current_setting('full_page_writes')::bool AS full_pages");
  const Row& row = settings[0];
  const auto slots = row["slots"].as<std::size_t>();
  std::vector<Finding> findings{
      {Level::ok, fmt::format("PostgreSQL {}, a primary with fsync on and {} slots for prepared "
                              "transactions",
                              row["version"].as<std::string>(), slots)}};
  if (slots < config.pool_size) {
    findings.push_back({Level::warning,
                        fmt::format("max_prepared_transactions is below pool_size ({}), so commits "
                                    "can be refused under load",
                                    config.pool_size),
                        "set it to max_connections, then restart PostgreSQL"});
  }
  if (!row["full_pages"].as<bool>()) {
    findings.push_back({Level::warning, "full_page_writes is off, so a power cut can tear a page",
                        "turn it on, unless the file system writes pages atomically"});
  }
  if (auto finding = unlisted_tables(
          config.resources.at(connection.resource()),
          connection.ask(fmt::format("SELECT nspname, relname FROM pg_class c JOIN pg_namespace n "
                                     "ON n.oid = relnamespace WHERE {}",
                                     is_unprotected)),
          "ALTER TABLE ... SET LOGGED")) {
    findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace xatm::detail::postgres
