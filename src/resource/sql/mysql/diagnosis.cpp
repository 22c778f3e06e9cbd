#include "resource/sql/mysql/diagnosis.hpp"

#include <fmt/format.h>

namespace xatm::detail::mysql {
namespace {

using Level = Finding::Level;

bool has_process_privilege(SqlConnection& connection) {
  try {
    connection.ask("SHOW ENGINE INNODB STATUS");
    return true;
  } catch (const Error& error) {
    if (error.code() != Errc::access_denied) {
      throw;
    }
    return false;
  }
}

}  // namespace

std::vector<Wait> read_waits(MysqlConnection& connection) {
  const bool mariadb = connection.is_mariadb();
  // MariaDB gives every transaction that has not written the id 0, so its wait table is matched by
  // the lock that is asked for, and a holder that has only read is any of those that hold a lock.
  // A waiter's time is in the server's own zone, whatever the session's, so the process list's is
  // used.
  const std::string_view edges =
      mariadb ? "information_schema.innodb_lock_waits e JOIN information_schema.innodb_trx w ON "
                "w.trx_id = e.requesting_trx_id AND w.trx_requested_lock_id = e.requested_lock_id "
                "JOIN information_schema.innodb_trx h ON h.trx_id = e.blocking_trx_id AND "
                "h.trx_lock_structs > 0"
              : "performance_schema.data_lock_waits e JOIN information_schema.innodb_trx w ON "
                "w.trx_id = e.requesting_engine_transaction_id JOIN information_schema.innodb_trx "
                "h ON h.trx_id = e.blocking_engine_transaction_id";
  try {
    return waits_from(connection.ask(fmt::format(
        "SELECT DISTINCT w.trx_mysql_thread_id, h.trx_mysql_thread_id, 0, p.user, GREATEST(p.time, "
        "0), GREATEST(q.time, 0) FROM {} LEFT JOIN information_schema.processlist p ON p.id = "
        "w.trx_mysql_thread_id LEFT JOIN information_schema.processlist q ON q.id = "
        "h.trx_mysql_thread_id WHERE w.trx_mysql_thread_id <> h.trx_mysql_thread_id",
        edges)));
  } catch (const Error& error) {
    if (error.code() != Errc::access_denied) {
      throw;
    }
    throw Error{Errc::access_denied,
                fmt::format("resource '{}' does not show this account who waits for whom",
                            connection.resource()),
                mariadb ? "GRANT PROCESS ON *.* to it"
                        : "GRANT PROCESS ON *.* and SELECT ON performance_schema.data_lock_waits "
                          "to it",
                error.server_code()};
  }
}

// Who holds one is not shown without further grants. But new transactions queue behind a waiter, so
// the holder is one that has been there for as long, or a prepared branch.
std::vector<Wait> read_metadata_waits(SqlConnection& connection) {
  const std::string waiters =
      "information_schema.processlist w WHERE w.state = 'Waiting for table metadata lock' AND "
      "(w.db = DATABASE() OR LOCATE(DATABASE(), w.info))";
  if (connection.ask("SELECT 1 FROM " + waiters + " LIMIT 1").empty()) {
    return {};
  }
  return waits_from(connection.ask(
      fmt::format("SELECT w.id, h.trx_mysql_thread_id, 0, w.user, GREATEST(w.time, 0), "
                  "GREATEST(q.time, 0) FROM information_schema.innodb_trx h LEFT JOIN "
                  "information_schema.processlist q ON q.id = h.trx_mysql_thread_id, {} AND (q.id "
                  "IS NULL OR q.time >= w.time AND NOT q.state <=> w.state)",
                  waiters)));
}

std::vector<Finding> examine_server(MysqlConnection& connection, const Config& config) {
  const Result settings = connection.ask(
      "SELECT VERSION() AS version, @@log_bin AS log_bin, @@sync_binlog AS sync_binlog, "
      "@@max_connections AS connections");
  const Row& row = settings[0];
  std::vector<Finding> findings{
      {Level::ok, fmt::format("{} {}, a primary that flushes every commit",
                              connection.is_mariadb() ? "MariaDB" : "MySQL",
                              row["version"].as<std::string>())}};
  if (connection.is_mariadb() && !has_process_privilege(connection)) {
    findings.push_back({Level::warning,
                        "recovery cannot see when a dead job's session has let go of its branch",
                        "GRANT PROCESS ON *.* to this account"});
  }
  if (row["log_bin"].as<bool>() && row["sync_binlog"].as<int>() != 1) {
    findings.push_back({Level::warning,
                        "the binary log is not flushed with each commit, so after a crash replicas "
                        "can disagree with this server about a branch",
                        "set sync_binlog to 1"});
  }
  if (row["connections"].as<std::size_t>() <= config.pool_size) {
    findings.push_back({Level::warning, "max_connections leaves recovery no room beside pool_size",
                        "raise max_connections, or lower pool_size"});
  }
  if (auto finding = unlisted_tables(config.resources.at(connection.resource()),
                                     connection.ask(unsafe_tables_sql("= DATABASE()")),
                                     "ALTER TABLE ... ENGINE = InnoDB")) {
    findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace xatm::detail::mysql
