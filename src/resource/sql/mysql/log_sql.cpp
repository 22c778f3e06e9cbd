#include "resource/sql/log_sql.hpp"

#include <fmt/format.h>

namespace xatm::detail::mysql {
namespace {

auto whole_seconds(Millis duration) {
  return std::chrono::ceil<std::chrono::seconds>(duration).count();
}

class MysqlLogSql final : public LogSql {
 public:
  [[nodiscard]] std::string_view schema() const override {
    return "CREATE TABLE IF NOT EXISTS xatm_log (job VARCHAR(80) CHARACTER SET ascii COLLATE "
           "ascii_bin, record_key VARBINARY(512), record LONGBLOB NOT NULL, PRIMARY KEY (job, "
           "record_key)) ENGINE = InnoDB";
  }

  std::string full_name(SqlConnection& connection) const override {
    return connection.ask("SELECT CONCAT('`', REPLACE(DATABASE(), '`', '``'), '`.xatm_log')")[0][0]
        .as<std::string>();
  }

  void set_up(SqlConnection& connection, Millis silence) const override {
    // With a binary log, a plain COMMIT is only as durable as that log.
    const Result fragile = connection.ask(fmt::format(
        "SET SESSION wait_timeout = {0}, net_read_timeout = {0}, net_write_timeout = {0}; "
        "SELECT @@log_bin AND @@sync_binlog <> 1",
        whole_seconds(silence)));
    if (fragile[0][0].as<bool>()) {
      throw unsuitable(connection.resource(),
                       "could lose a decision with its power: sync_binlog is not 1",
                       "set sync_binlog to 1");
    }
  }

  [[nodiscard]] std::string_view begin_reading() const override {
    return "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY";
  }

  [[nodiscard]] std::string begin_writing(Millis lock_wait) const override {
    return fmt::format(
        "SET SESSION innodb_lock_wait_timeout = {}; SET TRANSACTION ISOLATION LEVEL READ "
        "COMMITTED; START TRANSACTION",
        whole_seconds(lock_wait));
  }

  [[nodiscard]] std::string unhex(std::string_view text) const override {
    return fmt::format("UNHEX({})", text);
  }
  [[nodiscard]] std::string hex(std::string_view column) const override {
    return fmt::format("HEX({})", column);
  }
  [[nodiscard]] std::string placeholder(unsigned /*number*/) const override { return "?"; }
  [[nodiscard]] std::string_view or_replace() const override {
    return "ON DUPLICATE KEY UPDATE record = VALUES(record)";
  }

  // It may scan a small table, and would then wait for every open decision.
  [[nodiscard]] bool deletes_lists() const override { return false; }

  [[nodiscard]] std::string takes_lock(std::uint64_t lock) const override {
    return fmt::format("GET_LOCK('xatm1#{:x}', 0) <=> 1", lock);
  }
  [[nodiscard]] std::string is_locked(std::uint64_t lock) const override {
    return fmt::format("IS_USED_LOCK('xatm1#{:x}') IS NOT NULL", lock);
  }
};

}  // namespace

const LogSql& log_sql() {
  static const MysqlLogSql sql;
  return sql;
}

}  // namespace xatm::detail::mysql
