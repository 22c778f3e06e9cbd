#include "resource/sql/log_sql.hpp"

#include <fmt/format.h>

namespace xatm::detail::postgres {
namespace {

class PostgresLogSql final : public LogSql {
 public:
  // Decisions come and go by the thousand, and must not wait for a vacuum until they are a share of
  // millions of once keys.
  [[nodiscard]] std::string_view schema() const override {
    return "CREATE TABLE IF NOT EXISTS xatm_log (job varchar(80) COLLATE \"C\", record_key bytea, "
           "record bytea NOT NULL, PRIMARY KEY (job, record_key)) WITH "
           "(autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000)";
  }

  std::string full_name(SqlConnection& connection) const override {
    return connection
        .ask(
            "SELECT relnamespace::regnamespace || '.xatm_log' FROM pg_class WHERE oid = "
            "'xatm_log'::regclass")[0][0]
        .as<std::string>();
  }

  void set_up(SqlConnection& connection, Millis silence) const override {
    const Result version = connection.ask("SELECT current_setting('server_version_num')::int");
    if (const int major = version[0][0].as<int>() / 10'000; major < 14) {
      throw unsuitable(connection.resource(),
                       fmt::format("cannot hold the log: PostgreSQL {} never ends the session of a "
                                   "machine that has fallen silent",
                                   major),
                       "upgrade it to 14 or later");
    }
    connection.ask(fmt::format(
        "SET idle_session_timeout = {0}; SET idle_in_transaction_session_timeout = {0}; "
        "SET tcp_user_timeout = {0}; SET enable_seqscan = off",
        silence.count()));
  }

  [[nodiscard]] std::string_view begin_reading() const override {
    return "START TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY";
  }

  [[nodiscard]] std::string begin_writing(Millis lock_wait) const override {
    return fmt::format(
        "START TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {}",
        lock_wait.count());
  }

  [[nodiscard]] std::string unhex(std::string_view text) const override {
    return fmt::format("decode({}, 'hex')", text);
  }
  [[nodiscard]] std::string hex(std::string_view column) const override {
    return fmt::format("encode({}, 'hex')", column);
  }
  [[nodiscard]] std::string placeholder(unsigned number) const override {
    return fmt::format("${}", number);
  }
  [[nodiscard]] std::string_view or_replace() const override {
    return "ON CONFLICT (job, record_key) DO UPDATE SET record = excluded.record";
  }

  [[nodiscard]] bool deletes_lists() const override { return true; }

  [[nodiscard]] std::string takes_lock(std::uint64_t lock) const override {
    return fmt::format("pg_try_advisory_lock({})", lock >> 1U);
  }
  [[nodiscard]] std::string is_locked(std::uint64_t lock) const override {
    return fmt::format("NOT pg_try_advisory_xact_lock_shared({})", lock >> 1U);
  }
};

}  // namespace

const LogSql& log_sql() {
  static const PostgresLogSql sql;
  return sql;
}

}  // namespace xatm::detail::postgres
