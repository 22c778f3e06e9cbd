#include "resource/sql/mysql/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "resource/sql/driver.hpp"

namespace xatm::detail::mysql {
namespace {

/// Variables and status by name. One that this server lacks is empty.
using Variables = std::map<std::string, std::string>;

void require_version(SqlConnection& connection, Flavour flavour) {
  const auto version = connection.ask("SELECT VERSION() LIMIT 1")[0][0].as<std::string>();
  std::array<unsigned, 3> parts{};
  std::string_view rest = version;
  for (unsigned& part : parts) {
    const std::size_t end = std::min(rest.find_first_not_of("0123456789"), rest.size());
    part = parse_number<unsigned>(rest.substr(0, end)).value_or(0);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  // Earlier MariaDB rolls a prepared branch back when its client leaves. Earlier MySQL cannot
  // detach one, and is not crash-safe with XA and the binary log.
  if (parts < (flavour == Flavour::mariadb ? std::array{10U, 5U, 2U} : std::array{8U, 0U, 30U})) {
    throw unsuitable(connection.resource(), fmt::format("is version {}", version),
                     "upgrade to MariaDB 10.5.2 or MySQL 8.0.30, or later");
  }
}

Variables read_variables(SqlConnection& connection, const std::string& first) {
  // London is at UTC for only half of the year, so each season is tried.
  std::string in_utc = "TRUE";
  for (int months = 0; months < 12; months += 3) {
    in_utc += fmt::format(" AND CONVERT_TZ({0}, '+00:00', @@time_zone) = {0}",
                          fmt::format("UTC_TIMESTAMP() - INTERVAL {} MONTH", months));
  }
  Variables variables;
  for (const Row& row : connection.ask(fmt::format(
           "{}; SHOW VARIABLES WHERE variable_name IN ('read_only', 'wsrep_on', 'wsrep_provider', "
           "'group_replication_group_name', 'group_replication_single_primary_mode', "
           "'xa_detach_on_prepare', 'innodb_flush_log_at_trx_commit', 'innodb_flush_method', "
           "'debug_no_sync', 'log_bin', 'sync_binlog', 'binlog_format', 'max_allowed_packet', "
           "'tx_isolation', 'transaction_isolation', 'tx_read_only', 'transaction_read_only', "
           "'time_zone', 'system_time_zone', 'init_connect'); "
           "SHOW GLOBAL STATUS WHERE variable_name IN ('Slaves_running', "
           "'Innodb_redo_log_enabled'); SELECT 'session', CONNECTION_ID(); "
           "SELECT 'in_utc', {}; "
           "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ WRITE",
           first, in_utc))) {
    variables[row[0].as<std::string>()] = row[1].as<std::optional<std::string>>().value_or("");
  }
  return variables;
}

bool is_on(const std::string& setting) {
  return !setting.empty() && setting != "0" && setting != "OFF";
}

void require_primary(SqlConnection& connection, Variables& variables, Flavour flavour) {
  const std::string& resource = connection.resource();
  if (is_on(variables["read_only"])) {
    throw replica_error(resource, "read_only is on");
  }
  if (is_on(variables["wsrep_on"]) && variables["wsrep_provider"] != "none") {
    throw unsuitable(resource, "has wsrep_on, and Galera does not support XA",
                     "use a server outside the cluster");
  }
  if (!variables["group_replication_group_name"].empty() &&
      !is_on(variables["group_replication_single_primary_mode"])) {
    throw unsuitable(resource, "is one of several primaries, which do not share their locks",
                     "turn group_replication_single_primary_mode on");
  }
  // MariaDB counts the appliers. Its Slave_running goes off as soon as the source is out of reach.
  bool applies = is_on(variables["Slaves_running"]);
  try {
    for (const Row& channel :
         flavour == Flavour::oracle ? connection.ask("SHOW REPLICA STATUS") : Result{}) {
      applies = applies || channel["Replica_SQL_Running"].as<std::string>() == "Yes";
    }
  } catch (const Error& error) {
    if (error.code() != Errc::access_denied) {  // REPLICATION CLIENT is optional
      throw;
    }
  }
  if (applies) {
    throw replica_error(resource, "replication into it is running");
  }
}

void require_durability(const std::string& resource, Variables& variables, Flavour flavour) {
  const auto refuse_if = [&](bool unsafe, const std::string& name, std::string_view loss,
                             std::string_view right) {
    if (unsafe) {
      throw unsuitable(resource,
                       fmt::format("could lose {}: {} is {}", loss, name, variables[name]),
                       fmt::format("set {} to {}", name, right));
    }
  };
  constexpr std::string_view branch = "a prepared branch in a crash";
  // Detached, a MySQL branch can be finished from anywhere without MariaDB's race. An ordinary
  // account may not turn this on for its session.
  refuse_if(variables["xa_detach_on_prepare"] == "OFF", "xa_detach_on_prepare",
            "a commit during recovery", "ON, its default");
  // MariaDB's 3 flushes more often than 1, not less.
  const std::string& flushing = variables["innodb_flush_log_at_trx_commit"];
  refuse_if(flushing != "1" && flushing != "3", "innodb_flush_log_at_trx_commit", branch, "1");
  const std::string& method = variables["innodb_flush_method"];
  refuse_if(method == "nosync" || method == "littlesync", "innodb_flush_method", branch,
            "its default");
  refuse_if(is_on(variables["debug_no_sync"]), "debug_no_sync", branch, "OFF");
  refuse_if(variables["Innodb_redo_log_enabled"] == "OFF", "Innodb_redo_log_enabled", branch,
            "ON, with ALTER INSTANCE ENABLE INNODB REDO_LOG");
  // MySQL's crash recovery undoes whatever the binary log lacks. MariaDB's leaves XA branches be.
  refuse_if(
      flavour == Flavour::oracle && is_on(variables["log_bin"]) && variables["sync_binlog"] != "1",
      "sync_binlog", "a commit with its power", "1, its default");
}

}  // namespace

std::string basic_settings(const ConnectionSettings& limits, Flavour flavour) {
  // SET NAMES, because Oracle's client asking MariaDB for utf8mb4 silently gets its default. A
  // server that is not strict stores 500 in a TINYINT as 127, and the query cache does not hear of
  // a branch that another session commits.
  return fmt::format(
      "SET NAMES utf8mb4; SET SESSION autocommit = 1, completion_type = NO_CHAIN, "
      "innodb_lock_wait_timeout = {0}, lock_wait_timeout = {0}, sql_big_selects = 1, "
      "sql_select_limit = 18446744073709551615, sql_mode = CONCAT(REPLACE(@@sql_mode, "
      "'EMPTY_STRING_IS_NULL', 'STRICT_TRANS_TABLES'), "
      "',STRICT_TRANS_TABLES,NO_ENGINE_SUBSTITUTION'){1}",
      std::chrono::ceil<std::chrono::seconds>(limits.lock_timeout).count(),
      flavour == Flavour::mariadb ? ", query_cache_type = OFF" : "");
}

std::string flushes_commits(Flavour flavour) {
  return fmt::format("@@innodb_flush_log_at_trx_commit IN (1, 3){}",
                     flavour == Flavour::oracle ? " AND (@@sync_binlog = 1 OR @@log_bin = 0)" : "");
}

ServerSettings vet_server(SqlConnection& connection, const ConnectionSettings& limits,
                          Flavour flavour) {
  require_version(connection, flavour);
  Variables variables = read_variables(connection, basic_settings(limits, flavour));
  const bool is_written = !limits.config.read_only;
  if (is_written) {
    require_primary(connection, variables, flavour);
    require_durability(limits.resource, variables, flavour);
  }

  const std::string prefix = variables.contains("transaction_isolation") ? "transaction" : "tx";
  ServerSettings server{
      .session = SessionId{Value{variables["session"]}.as<std::uint64_t>()},
      .has_binary_log = is_on(variables["log_bin"]),
      .max_allowed_packet = Value{variables["max_allowed_packet"]}.as<std::size_t>(),
      .isolation = variables[prefix + "_isolation"],
      .time_zone = variables["time_zone"],
      .system_time_zone = variables["system_time_zone"],
      .is_in_utc = is_on(variables["in_utc"]),
      .has_init_connect = !variables["init_connect"].empty()};
  std::replace(server.isolation.begin(), server.isolation.end(), '-', ' ');

  if (is_written && is_on(variables[prefix + "_read_only"])) {
    connection.object_read_only(prefix + "_read_only");
  }
  if (is_written && server.has_binary_log && variables["binlog_format"] == "STATEMENT") {
    connection.object(unsuitable(
        limits.resource, "has binlog_format = STATEMENT, with which XA makes replicas differ",
        "set binlog_format to ROW or MIXED"));
  }
  if (!server.is_in_utc && limits.config.time_zone == TimeZone::unstated) {
    connection.object(unstated_zone(limits.resource, server.time_zone == "SYSTEM"
                                                         ? server.system_time_zone
                                                         : server.time_zone));
  }
  return server;
}

}  // namespace xatm::detail::mysql
