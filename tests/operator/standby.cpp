#include "standby.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <filesystem>

namespace xatm::test {
namespace {

constexpr const char* sandbox_script = XATM_SOURCE_DIR "/scripts/sandbox";

std::string without_newline(std::string text) {
  text.erase(text.find_last_not_of('\n') + 1);
  return text;
}

template <class Condition>
void await_replication(const Condition& condition) {
  if (!eventually(condition)) {
    throw std::runtime_error{"replication did not get that far"};
  }
}

}  // namespace

Standby::Standby(Database& database, ServerControl& primary, int number)
    : database_{database},
      name_{to_string(database.server()) + std::to_string(number)},
      is_oracle_{database.is_oracle_mysql()} {
  if (database.server() == Server::postgres) {
    follow_postgres();
  } else {
    options_ = {fmt::format("--server-id={}", number + 1), "--relay-log=relay"};
    follow_mysql(primary);
  }
}

Standby::~Standby() {
  EXPECT_NO_THROW({
    sandbox("kill");
    std::filesystem::remove_all(sandbox_variable("XATM_SANDBOX") + "/" + name_);
  });
}

void Standby::clone() {
  port_ = without_newline(
      run_checked({XATM_SOURCE_DIR "/tests/operator/clone-server", name_}, 4 * patience).out);
  sandbox("start", options_);
}

void Standby::follow_postgres() {
  clone();
  sql(
      fmt::format("ALTER SYSTEM SET primary_conninfo = 'host=127.0.0.1 port={} user=postgres "
                  "password={} application_name={}'",
                  port_of(Server::postgres), sandbox_variable("XATM_ADMIN_PASSWORD"), name_));
  sql("ALTER SYSTEM SET wal_retrieve_retry_interval = 20");
  sql("SELECT pg_reload_conf()");
  await_replication([&] {
    return database_.sql().number(fmt::format("SELECT count(*) FROM pg_stat_replication WHERE "
                                              "application_name = '{}' AND state = 'streaming'",
                                              name_)) == 1;
  });
}

void Standby::follow_mysql(ServerControl& primary) {
  primary.stop();
  clone();
  primary.start(with_binary_log);
  const Strings start =
      database_.sql().run(is_oracle_ ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS").at(0);
  sql(fmt::format(
      "CHANGE {0} TO {1}_HOST = '127.0.0.1', {1}_PORT = {2}, {1}_USER = 'root', {1}_PASSWORD = "
      "'{3}', {1}_SSL = 1, {1}_LOG_FILE = '{4}', {1}_LOG_POS = {5}; START REPLICA; "
      "SET GLOBAL read_only = ON",
      is_oracle_ ? "REPLICATION SOURCE" : "MASTER", is_oracle_ ? "SOURCE" : "MASTER",
      port_of(Server::mysql), sandbox_variable("XATM_ADMIN_PASSWORD"), start.at(0), start.at(1)));
}

void Standby::sandbox(const char* verb, const Arguments& options) const {
  run_checked(joined({sandbox_script, verb, name_}, options), 4 * patience);
}

std::string Standby::sql(const std::string& text) const {
  const bool postgres = database_.server() == Server::postgres;
  return without_newline(run_checked({sandbox_script, "client", name_, postgres ? "-qAt" : "-NB",
                                      postgres ? "-c" : "-e", text, database_.name()})
                             .out);
}

bool Standby::has_transfer(int number) const {
  return sql(fmt::format("SELECT COUNT(*) FROM journal WHERE number = {}", number)) == "1";
}

void Standby::fall_behind() const {
  const auto primary = database_.connect();  // a proxy's thread may call this
  if (database_.server() == Server::mysql) {
    const Strings end =
        primary->run(is_oracle_ ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS").at(0);
    EXPECT_EQ(sql(fmt::format("SELECT {}_POS_WAIT('{}', {}, 20) >= 0; STOP REPLICA",
                              is_oracle_ ? "SOURCE" : "MASTER", end.at(0), end.at(1))),
              "1");
    return;
  }
  const std::string end = primary->text("SELECT pg_current_wal_flush_lsn()");
  await_replication(
      [&] { return sql("SELECT pg_last_wal_receive_lsn() >= '" + end + "'") == "t"; });
  const std::string source = "SELECT count(*) FROM pg_stat_replication WHERE application_name = '";
  sql("ALTER SYSTEM SET primary_conninfo = ''");
  sql("SELECT pg_reload_conf()");
  await_replication([&] { return primary->number(source + name_ + "'") == 0; });
}

void Standby::promote() const {
  sql(database_.server() == Server::postgres
          ? "SELECT pg_promote()"
          : "STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF");
}

void Standby::restart(const Arguments& options) const {
  sandbox("stop");
  sandbox("start", joined(options_, options));
}

}  // namespace xatm::test
