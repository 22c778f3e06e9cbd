#include "resource/mysql/driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "base/text.hpp"
#include "resource/mysql/connection.hpp"
#include "resource/mysql/diagnosis.hpp"
#include "resource/refusals.hpp"

namespace xatm::detail::mysql {
namespace {

/// Without the PROCESS privilege the handover cannot be watched, only waited for.
constexpr Millis blind_handover_wait{250};

bool is_mariadb(const Connection& connection) {
  return static_cast<const MysqlConnection&>(connection).is_mariadb();
}

std::string tag_of(DatabaseId database, const Owner* owner) {
  const std::string place = base36(raw(database));
  return owner != nullptr ? fmt::format("xatm1:{}:{}@{}:", base36(raw(owner->log)),
                                        base36(raw(owner->epoch)), place)
                          : fmt::format("xatm1@{}:", place);
}

void require_version(Connection& connection) {
  const auto version = connection.ask("SELECT VERSION()")[0][0].as<std::string>();
  std::array<unsigned, 3> parts{};
  std::string_view rest = version;
  for (unsigned& part : parts) {
    const std::size_t end = std::min(rest.find_first_not_of("0123456789"), rest.size());
    part = parse_number<unsigned>(rest.substr(0, end)).value_or(0);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  // Earlier MariaDB rolls a prepared branch back when its client leaves. Earlier MySQL cannot
  // detach one, and is not crash-safe with XA and the binary log.
  if (parts < (is_mariadb(connection) ? std::array{10U, 5U, 2U} : std::array{8U, 0U, 30U})) {
    throw unsuitable(connection.resource(), fmt::format("is version {}", version),
                     "upgrade to MariaDB 10.5.2 or MySQL 8.0.30, or later");
  }
}

bool is_on(const Value& setting) {
  const auto text = setting.as<std::string>();
  return text != "0" && text != "OFF";
}

void require_primary(Connection& connection, const Row& settings) {
  if (is_on(settings["read_only"])) {
    throw replica_error(connection.resource(), "read_only is on");
  }
  if (is_mariadb(connection)) {
    if (is_on(settings["wsrep_on"])) {
      throw unsuitable(connection.resource(), "has wsrep_on, and Galera does not support XA",
                       "use a server outside the cluster");
    }
    // This counts the appliers. Slave_running goes off as soon as the source is out of reach.
    const Result status = connection.ask("SHOW GLOBAL STATUS LIKE 'Slaves_running'");
    if (!status.empty() && is_on(status[0][1])) {
      throw replica_error(connection.resource(), "replication into it is running");
    }
    return;
  }
  try {
    for (const Row& channel : connection.ask("SHOW REPLICA STATUS")) {
      if (channel["Replica_SQL_Running"].as<std::string>() == "Yes") {
        throw replica_error(connection.resource(), "replication into it is running");
      }
    }
  } catch (const Error& error) {
    if (error.code() != Errc::access_denied) {  // REPLICATION CLIENT is optional
      throw;
    }
  }
}

std::unique_ptr<Connection> connect_to(const Address& address, const ConnectionSettings& limits) {
  auto connection = std::make_unique<MysqlConnection>(address, limits);
  require_version(*connection);
  const bool mariadb = connection->is_mariadb();
  // SET NAMES, because Oracle's client asking MariaDB for utf8mb4 silently gets its default.
  const Result settings = connection->ask(fmt::format(
      "SET NAMES utf8mb4; SET SESSION autocommit = 1, time_zone = '+00:00', "
      "innodb_lock_wait_timeout = {0}, lock_wait_timeout = {0}, "
      "session_track_transaction_info = STATE; "
      "SELECT @@innodb_flush_log_at_trx_commit AS flushing, @@read_only AS `read_only`, "
      "@@log_bin AS log_bin, @@sync_binlog AS sync_binlog{1}",
      std::chrono::ceil<std::chrono::seconds>(limits.lock_timeout).count(),
      mariadb ? ", (SELECT COUNT(*) FROM information_schema.global_variables WHERE "
                "variable_name = 'WSREP_ON' AND variable_value = 'ON') AS wsrep_on"
              : ", @@xa_detach_on_prepare AS detaches"));
  require_primary(*connection, settings[0]);
  // Detached, a MySQL branch can be finished from anywhere without MariaDB's race. An ordinary
  // account may not turn this on for its session.
  if (!mariadb && settings[0]["detaches"].as<int>() == 0) {
    throw unsuitable(limits.resource,
                     "could lose a commit during recovery: xa_detach_on_prepare is off",
                     "set xa_detach_on_prepare to ON, its default");
  }
  // MariaDB's 3 flushes more often than 1, not less.
  if (const auto flushing = settings[0]["flushing"].as<int>(); flushing != 1 && flushing != 3) {
    throw unsuitable(limits.resource,
                     fmt::format("could lose a prepared branch in a crash: "
                                 "innodb_flush_log_at_trx_commit is {}",
                                 flushing),
                     "set innodb_flush_log_at_trx_commit to 1");
  }
  if (is_on(settings[0]["log_bin"])) {
    connection->note_binary_log();
    // MySQL's crash recovery undoes whatever the binary log lacks. MariaDB's leaves XA branches be.
    if (!mariadb && settings[0]["sync_binlog"].as<std::int64_t>() != 1) {
      throw unsuitable(limits.resource, "could lose a commit with its power: sync_binlog is not 1",
                       "set sync_binlog to 1, its default");
    }
  }
  return connection;
}

class MysqlDriver final : public Driver {
 public:
  MysqlDriver(std::vector<Address> addresses, const ConnectionSettings& settings)
      : addresses_{std::move(addresses)}, settings_{settings} {}

  [[nodiscard]] Dialect dialect() const override { return Dialect::mysql; }

  [[nodiscard]] std::unique_ptr<Connection> connect() const override {
    std::vector<std::string> causes;
    std::optional<Error> full;
    const std::size_t first = primary_;
    for (std::size_t tried = 0; tried < addresses_.size(); ++tried) {
      const std::size_t host = (first + tried) % addresses_.size();
      try {
        auto connection = connect_to(addresses_[host], settings_);
        primary_ = host;
        return connection;
      } catch (const Error& error) {
        const bool may_be_elsewhere = error.code() == Errc::unreachable ||
                                      error.code() == Errc::connection_lost ||
                                      error.code() == Errc::wrong_database;
        if (addresses_.size() == 1 || !may_be_elsewhere) {
          throw;
        }
        causes.push_back(error.cause());
        full = is_server_full(error) ? error : full;
      }
    }
    if (full) {
      throw Error{*full};
    }
    throw Error{Errc::unreachable,
                fmt::format("no host is a reachable primary: {}", fmt::join(causes, "; ")),
                "start the primary, or promote a replica"};
  }

  void require_still_primary(Connection& connection) const override {
    if (is_on(connection.ask("SELECT @@read_only")[0][0])) {
      connection.sever();
      throw replica_error(connection.resource(), "read_only is on");
    }
  }

  std::vector<Listed> prepared(Connection& connection) const override {
    Result rows;
    try {
      rows = connection.ask("XA RECOVER");
    } catch (const Error& error) {
      if (error.server_code() != "1401" && error.code() != Errc::access_denied) {
        throw;
      }
      // MySQL words this missing grant as a fatal error in the data.
      throw Error{
          Errc::access_denied,
          fmt::format("resource '{}' does not let this account run XA RECOVER", settings_.resource),
          "have an administrator GRANT XA_RECOVER_ADMIN ON *.* to it", error.server_code()};
    }
    std::vector<Listed> branches;
    for (const Row& row : rows) {
      Listed& branch = branches.emplace_back();
      branch.name = row[3].as<std::string>();
      const auto split = std::min(row[1].as<std::size_t>(), branch.name.size());
      const auto format = row[0].as<std::int64_t>();
      if (format == 1 && branch.name.find('@') == split) {
        branch.xid = parse_xid(branch.name);
      }
      branch.literal = branch.xid
                           ? xid_sql(*branch.xid)
                           : fmt::format("X'{}',X'{}',{}", to_hex(branch.name.substr(0, split)),
                                         to_hex(branch.name.substr(split)), format);
    }
    return branches;
  }

  std::optional<BootId> boot(Connection& connection) const override {
    if (!is_mariadb(connection)) {
      return std::nullopt;
    }
    // Both terms are taken at the statement's start, so this is exactly the server's start time.
    return BootId{connection
                      .ask("SELECT UNIX_TIMESTAMP() - CAST(variable_value AS SIGNED) FROM "
                           "information_schema.global_status WHERE variable_name = 'UPTIME'")[0][0]
                      .as<std::uint64_t>()};
  }

  std::set<ServerXid> rolled_back(Connection& /*connection*/,
                                  const std::set<ServerXid>& /*finished*/) const override {
    return {};
  }

  [[nodiscard]] std::string finish_sql(Decision decision, const Listed& branch) const override {
    return (decision == Decision::commit ? "XA COMMIT " : "XA ROLLBACK ") + branch.literal;
  }

  void tag(Connection& connection, const Owner& owner, DatabaseId database) const override {
    connection.ask(fmt::format(
        "DO GET_LOCK(CONCAT('{}', CONNECTION_ID()), 0), GET_LOCK(CONCAT('{}', CONNECTION_ID()), 0)",
        tag_of(database, &owner), tag_of(database, nullptr)));
  }

  std::set<SessionId> sessions(Connection& connection, DatabaseId database,
                               const std::optional<Owner>& owner) const override {
    return session_ids(connection.ask(fmt::format(
        "SELECT id FROM information_schema.processlist WHERE IS_USED_LOCK(CONCAT('{}', id)) = id",
        tag_of(database, owner ? &*owner : nullptr))));
  }

  void end_session(Connection& connection, SessionId session) const override {
    try {
      connection.ask(fmt::format("KILL {}", raw(session)));
    } catch (const Error& error) {
      if (error.server_code() != "1094" && error.server_code() != "1095") {  // gone; not ours
        throw;
      }
    }
  }

  // While MariaDB tears a connection down, XA COMMIT from elsewhere can answer OK and commit
  // nothing. By then the session has let go of its named locks and left the process list; only
  // InnoDB's own report still ties the transaction to it.
  std::set<SessionId> still_attached(Connection& connection,
                                     const std::set<SessionId>& sessions) const override {
    if (!is_mariadb(connection) || sessions.empty()) {
      return {};
    }
    try {
      auto attached =
          prepared_sessions(connection.ask("SHOW ENGINE INNODB STATUS")[0][2].as<std::string>());
      if (attached) {
        std::erase_if(*attached, [&](SessionId session) { return !sessions.contains(session); });
        return *attached;
      }
    } catch (const Error& error) {
      if (error.code() != Errc::access_denied) {
        throw;
      }
    }
    std::this_thread::sleep_for(blind_handover_wait);  // the tombstone covers what this misses
    return {};
  }

  std::vector<Wait> waits(Connection& connection) const override {
    return read_waits(static_cast<MysqlConnection&>(connection));
  }

  std::vector<Finding> examine(Connection& connection, const Config& config) const override {
    return examine_server(static_cast<MysqlConnection&>(connection), config);
  }

  std::string lock_space(Connection& connection) const override {
    return connection.ask("SELECT CONCAT_WS(' ', @@hostname, @@port, @@datadir)")[0][0]
        .as<std::string>();
  }

  bool may_create_tables(Connection& connection) const override {
    try {
      connection.ask(
          "PREPARE xatm FROM 'CREATE TABLE xatm_anchor (n INT)'; DEALLOCATE PREPARE xatm");
      return true;
    } catch (const Error& error) {
      return error.code() != Errc::access_denied;
    }
  }

  [[nodiscard]] std::optional<std::string_view> ticket_sql() const override { return std::nullopt; }

  [[nodiscard]] std::vector<std::string> schema() const override {
    return {
        "CREATE TABLE IF NOT EXISTS xatm_anchor (name VARCHAR(32) CHARACTER SET ascii COLLATE "
        "ascii_bin PRIMARY KEY, format INT NOT NULL, log_id VARCHAR(16) NOT NULL, database_id "
        "VARCHAR(16) NOT NULL, epoch BIGINT NOT NULL, writes BIGINT NOT NULL) ENGINE = InnoDB"};
  }

  [[nodiscard]] Fault classify(const Error& error) const override {
    if (error.server_code() == "1146") {
      return Fault::no_such_table;
    }
    return error.server_code() == "1062" ? Fault::already_exists : Fault::other;
  }

  [[nodiscard]] std::string durably(const std::string& sql) const override { return sql; }

 private:
  std::vector<Address> addresses_;
  mutable std::atomic<std::size_t> primary_ = 0;  ///< The host that was the primary last time.
  const ConnectionSettings& settings_;
};

}  // namespace

std::optional<std::set<SessionId>> prepared_sessions(std::string_view status) {
  constexpr std::string_view heading = "\n---TRANSACTION ";
  constexpr std::string_view thread = " thread id ";
  constexpr auto none = std::string_view::npos;
  if (status.find("\n... truncated...\n") != none ||
      status.find("END OF INNODB MONITOR OUTPUT") == none) {
    return std::nullopt;
  }
  std::set<SessionId> sessions;
  for (std::size_t start = status.find(heading); start != none;) {
    const std::size_t next = status.find(heading, start + 1);
    const std::string_view entry = status.substr(start + 1, next - start - 1);
    const std::size_t at = entry.find(thread);
    if (entry.find("(PREPARED)") < entry.find('\n') && at != none) {
      const std::string_view rest = entry.substr(at + thread.size());
      if (const auto id = parse_number<std::uint64_t>(rest.substr(0, rest.find(',')))) {
        sessions.insert(SessionId{*id});
      }
    }
    start = next;
  }
  return sessions;
}

std::unique_ptr<Driver> make_driver(const std::string& url,
                                    const std::optional<std::string>& password,
                                    const ConnectionSettings& settings) {
  std::vector<Address> addresses = parse_addresses(url, settings.resource);
  for (Address& address : addresses) {
    address.password = password ? password : address.password;
  }
  return std::make_unique<MysqlDriver>(std::move(addresses), settings);
}

}  // namespace xatm::detail::mysql
