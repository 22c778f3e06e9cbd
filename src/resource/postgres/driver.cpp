#include "resource/postgres/driver.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "resource/postgres/connection.hpp"
#include "resource/postgres/diagnosis.hpp"

namespace xatm::detail::postgres {
namespace {

/// A literal that survives being printed: the \xNN of printable() is also SQL's own escape.
std::string literal_of(std::string_view gid) {
  std::string doubled;
  for (const char letter : gid) {
    doubled.append(letter == '\'' || letter == '\\' ? 2 : 1, letter);
  }
  const std::string text = printable(doubled);
  return fmt::format("{}'{}'", text.find('\\') == std::string::npos ? "" : "E", text);
}

class PostgresDriver final : public Driver {
 public:
  PostgresDriver(std::string url, std::optional<std::string> password,
                 const ConnectionSettings& settings)
      : client_{std::move(url), std::move(password), settings}, settings_{settings} {}

  [[nodiscard]] Dialect dialect() const override { return Dialect::postgres; }

  [[nodiscard]] std::unique_ptr<Connection> connect() const override {
    auto connection = std::make_unique<PostgresConnection>(client_.open_handle(), settings_);
    const Result settings = connection->ask(fmt::format(
        "SET lock_timeout = {}; SET DateStyle = ISO; SET extra_float_digits = 3; "
        "SET xatm.branch = ''; SET xatm.lent = ''; "
        "SELECT current_setting('server_version_num')::int, pg_is_in_recovery(), "
        "current_setting('max_prepared_transactions')::int, current_setting('fsync')::bool, "
        "set_config('xatm.role', current_user, false)",
        settings_.lock_timeout.count()));
    const Row& row = settings[0];
    if (const int major = row[0].as<int>() / 10'000; major < 13) {
      throw unsuitable(settings_.resource, fmt::format("is PostgreSQL {}", major),
                       "upgrade to 13 or later");
    }
    if (row[1].as<bool>()) {
      throw replica_error(settings_.resource, "it is a standby");
    }
    if (row[2].as<int>() == 0) {
      throw unsuitable(settings_.resource, "cannot prepare: max_prepared_transactions is 0",
                       "set it to at least max_connections, then restart PostgreSQL");
    }
    if (!row[3].as<bool>()) {
      throw unsuitable(settings_.resource, "could lose a prepared branch in a crash: fsync is off",
                       "turn fsync on");
    }
    return connection;
  }

  void require_still_primary(Connection& /*connection*/) const override {}  // that takes a restart

  std::vector<Listed> prepared(Connection& connection) const override {
    // The view has only the low 32 bits of a transaction's number, which serve to find its locks.
    std::vector<Listed> branches;
    for (const Row& row : connection.ask("SELECT gid, prepared, transaction FROM "
                                         "pg_prepared_xacts WHERE database = current_database()")) {
      const auto name = row[0].as<std::string>();
      branches.push_back({name, literal_of(name), parse_xid(name), row[1].as<Timestamp>(),
                          ServerXid{row[2].as<std::uint64_t>()}});
    }
    return branches;
  }

  std::optional<BootId> boot(Connection& /*connection*/) const override { return std::nullopt; }

  std::set<ServerXid> rolled_back(Connection& connection,
                                  const std::set<ServerXid>& finished) const override {
    std::vector<std::uint64_t> numbers;
    std::transform(finished.begin(), finished.end(), std::back_inserter(numbers), raw<ServerXid>);
    std::set<ServerXid> aborted;
    // pg_xact_status() raises an error for a number from the future.
    for (const Row& row : connection.ask(fmt::format(
             "SELECT x FROM unnest('{{{}}}'::xid8[]) x WHERE CASE WHEN x < "
             "pg_snapshot_xmax(pg_current_snapshot()) THEN pg_xact_status(x) = 'aborted' END",
             fmt::join(numbers, ",")))) {
      aborted.insert(ServerXid{row[0].as<std::uint64_t>()});
    }
    return aborted;
  }

  [[nodiscard]] std::string finish_sql(Decision decision, const Listed& branch) const override {
    return (decision == Decision::commit ? "COMMIT PREPARED " : "ROLLBACK PREPARED ") +
           branch.literal;
  }

  void tag(Connection& connection, const Owner& owner, DatabaseId database) const override {
    // At most 63 bytes, which is all that the server keeps.
    connection.ask(
        fmt::format("SET application_name = '{}@{}'", to_string(owner), base36(raw(database))));
  }

  std::set<SessionId> sessions(Connection& connection, DatabaseId database,
                               const std::optional<Owner>& owner) const override {
    return session_ids(connection.ask(
        fmt::format("SELECT pid FROM pg_stat_activity WHERE application_name {}@{}'",
                    owner ? "= '" + to_string(*owner) : "LIKE 'xatm1:%", base36(raw(database)))));
  }

  void end_session(Connection& connection, SessionId session) const override {
    try {
      connection.ask(fmt::format("SELECT pg_terminate_backend({})", raw(session)));
    } catch (const Error& error) {
      if (error.code() != Errc::access_denied) {  // another role's: it lingers, and is reported
        throw;
      }
    }
  }

  std::set<SessionId> still_attached(Connection& /*connection*/,
                                     const std::set<SessionId>& /*sessions*/) const override {
    return {};
  }

  std::vector<Wait> waits(Connection& connection) const override { return read_waits(connection); }

  std::vector<Finding> examine(Connection& connection, const Config& config) const override {
    return examine_server(connection, config);
  }

  std::string lock_space(Connection& connection) const override {
    return connection
        .ask(
            "SELECT concat_ws(' ', system_identifier, current_database()) FROM pg_control_system()")
            [0][0]
        .as<std::string>();
  }

  bool may_create_tables(Connection& connection) const override {
    return connection.ask("SELECT has_schema_privilege(current_schema(), 'CREATE') IS TRUE")[0][0]
        .as<bool>();
  }

  [[nodiscard]] std::optional<std::string_view> ticket_sql() const override {
    return "LOCK TABLE xatm_ticket IN EXCLUSIVE MODE";
  }

  [[nodiscard]] std::vector<std::string> schema() const override {
    return {"CREATE TABLE IF NOT EXISTS xatm_ticket (unused int PRIMARY KEY)",
            "CREATE TABLE IF NOT EXISTS xatm_anchor (name varchar(32) PRIMARY KEY, format int NOT "
            "NULL, log_id varchar(16) NOT NULL, database_id varchar(16) NOT NULL, epoch bigint NOT "
            "NULL, writes bigint NOT NULL)"};
  }

  [[nodiscard]] Fault classify(const Error& error) const override {
    const std::string& state = error.server_code();
    if (state == "42P01") {
      return Fault::no_such_table;
    }
    // IF NOT EXISTS does not cover a table that another session is making just now.
    return state == "23505" || state == "42P07" || state == "42710" ? Fault::already_exists
                                                                    : Fault::other;
  }

  [[nodiscard]] std::string durably(const std::string& sql) const override {
    return "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT set_config('synchronous_commit',"
           " 'on', true) WHERE current_setting('synchronous_commit') = 'off'; " +
           sql;
  }

 private:
  Client client_;
  const ConnectionSettings& settings_;
};

}  // namespace

std::unique_ptr<Driver> make_driver(const std::string& url, std::optional<std::string> password,
                                    const ConnectionSettings& settings) {
  return std::make_unique<PostgresDriver>(url, std::move(password), settings);
}

}  // namespace xatm::detail::postgres
