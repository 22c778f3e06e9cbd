// Ways to connect, and the set-ups that a Manager refuses.

#include <fmt/format.h>

#include "fixture.hpp"

namespace xatm::test {
namespace {

void replace(std::string& text, std::string_view from, std::string_view to) {
  text.replace(text.find(from), from.size(), to);
}

class Connecting : public ServerTest {
 protected:
  ResourceConfig& settings() { return config().resources.at(resource()); }

  /// Commits over `url`, and returns the server's answer to `question` about that connection.
  std::string ask_over(const std::string& url, const std::string& question) {
    close_manager();
    settings().url = url;
    expect_transfer_commits(++number_);
    const Result rows = manager().begin().on(resource()).query(question);
    return rows[0][rows[0].size() - 1].as<std::string>();
  }

  std::string cipher_with(const std::string& parameters) {
    return ask_over(
        db().direct_url(parameters),
        pick("SHOW SESSION STATUS LIKE 'Ssl_cipher'",
             "SELECT COALESCE(cipher, '') FROM pg_stat_ssl WHERE pid = pg_backend_pid()"));
  }

  static std::string verified_by(const std::string& authority) {
    return pick("ssl_mode=verify_identity&ssl_ca=", "sslmode=verify-full&sslrootcert=") + authority;
  }

 private:
  int number_ = 0;
};

TEST_P(Connecting, UsesTlsAsTheUrlSays) {
  EXPECT_EQ(cipher_with(pick("ssl_mode=disabled", "sslmode=disable")), "");
  EXPECT_NE(cipher_with(""), "");
  EXPECT_NE(cipher_with(pick("ssl_mode=required", "sslmode=require")), "");
  EXPECT_NE(cipher_with(verified_by(sandbox_variable("XATM_TLS_CA"))), "");
}

TEST_P(Connecting, RefusesACertificateFromAnotherAuthority) {
  const std::string authority = directory() / "other-ca.pem";
  run_checked({"openssl", "req", "-x509", "-config", "/dev/null", "-newkey", "ed25519", "-noenc",
               "-subj", "/CN=other", "-keyout", directory() / "other-ca.key", "-out", authority});
  settings().url = db().direct_url(verified_by(authority));
  EXPECT_TRUE(contains(error_from([&] { manager(); }).cause(), "certificate"));
}

TEST_P(Connecting, UsesASocket) {
  const std::string url = db().direct_url(
      pick("socket=", "host=") +
      sandbox_variable(pick("XATM_MYSQL_SOCKET", "XATM_POSTGRES_SOCKET_DIR").c_str()));
  EXPECT_EQ(ask_over(url, pick("SELECT host FROM information_schema.processlist "
                               "WHERE id = CONNECTION_ID()",
                               "SELECT COALESCE(inet_client_addr()::text, 'localhost')")),
            "localhost");
}

TEST_P(Connecting, TakesThePasswordFromAFileOrTheEnvironment) {
  replace(settings().url, fmt::format(":{}", password), "");
  EXPECT_EQ(error_from([&] { manager(); }).code(), Errc::access_denied);
  settings().password_file = write_file("password", fmt::format("{}\r\n", password));
  expect_transfer_commits(1);

  settings().password_file.clear();
  settings().password_env = "XATM_TEST_PASSWORD";
  EXPECT_TRUE(exited(xatm({"recover"}), 2, "XATM_TEST_PASSWORD"));
  const Arguments with_variable{"env", fmt::format("XATM_TEST_PASSWORD={}", password)};
  EXPECT_TRUE(exited(run_command(joined(with_variable, command({"recover"}))), 0));
}

TEST_P(Connecting, WithAWrongPasswordIsRefusedOnEveryRunWithoutShowingIt) {
  const std::string good = settings().url;
  for (const bool first : {true, false}) {
    replace(settings().url, password, fmt::format("{}-mistyped", password));
    EXPECT_TRUE(caused_by(error_from([&] { manager(); }), Errc::access_denied, resource()));
    EXPECT_TRUE(exited(xatm({"exec", "--on", resource(), add_to_journal(1)}), 2, "password"));
    EXPECT_EQ(std::filesystem::exists(config().log / "data.mdb"), !first);
    settings().url = good;
    first_run();
  }
}

TEST_P(Connecting, OnAFirstRunNeedsEveryResourceAndLeavesNothingHalfDone) {
  db().proxy().disconnect();
  EXPECT_TRUE(caused_by(error_from([&] { manager(); }), Errc::unreachable, resource()));
  EXPECT_FALSE(std::filesystem::exists(config().log / "data.mdb"));
  db().proxy().reconnect();
  expect_transfer_commits(1);
}

TEST_P(Connecting, GivesUpOnASilentServer) {
  config().connect_timeout = 1s;
  db().proxy().set({.effect = Effect::hold, .nth = Fault::every});
  EXPECT_EQ(error_from([&] { manager(); }).code(), Errc::unreachable);
}

TEST_P(Connecting, WithoutTheRightToCreateTablesGivesDdlThatIsEnough) {
  const auto administer = [&](const std::string& sql) {
    db().sql().run(fmt::format(fmt::runtime(sql), db().name()));
  };
  administer(pick("REVOKE CREATE ON {0}.* FROM {0}",
                  "ALTER SCHEMA public OWNER TO postgres; GRANT USAGE ON SCHEMA public TO {0}"));
  const Error error = error_from([&] { manager(); });
  EXPECT_EQ(error.code(), Errc::access_denied);
  db().sql().run(error.remedy().substr(error.remedy().find("CREATE TABLE")));
  administer(pick("DO 0", "GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO {0}"));
  expect_transfer_commits(1);
}

INSTANTIATE_TEST_SUITE_P(On, Connecting, both_servers, server_name);

class Startup : public ManagerTest {
 protected:
  /// Both the library and the command refuse to start, naming `setting`.
  void expect_refusal(Errc code, std::string_view setting) {
    const Error error = error_from([&] { manager(); });
    EXPECT_EQ(error.code(), code);
    EXPECT_TRUE(contains(error.what(), setting));
    EXPECT_TRUE(exited(xatm({"exec", "--on", "ledger", add_to_journal(1)}), 2, setting));
    EXPECT_FALSE(ledger().has_transfer(1));
  }
};

TEST_F(Startup, RefusesPostgresWithPreparedTransactionsOff) {
  ServerControl postgres{Server::postgres};
  postgres.start({"--max_prepared_transactions=0"});
  expect_refusal(Errc::unsuitable_server, "max_prepared_transactions");
}

TEST_F(Startup, CannotForeseeSlotsRunningOutWhichRollsBackCleanly) {
  ServerControl postgres{Server::postgres};
  postgres.start({"--max_prepared_transactions=1"});
  expect_transfer_commits(1);
  ledger().sql().run("BEGIN; PREPARE TRANSACTION 'foreign'");
  const auto error = error_from<RolledBack>([&] { run_transfer(2); });
  EXPECT_EQ(error.code(), Errc::prepare_slots);
  EXPECT_TRUE(contains(error.what(), "max_prepared_transactions"));
  EXPECT_EQ(prepared(), Strings{});
  EXPECT_EQ(fate(2), Fate::absent);
  run_transfer(3, {"ledger"});
  ledger().roll_back_prepared("foreign");
  expect_transfer_commits(2);
}

TEST_F(Startup, RefusesMysqlSettingsThatCouldLoseABranch) {
  for (const char* setting : {"0", "2"}) {
    orders().sql().run(fmt::format("SET GLOBAL innodb_flush_log_at_trx_commit = {}", setting));
    EXPECT_NO_THROW(expect_refusal(Errc::unsuitable_server, "innodb_flush_log_at_trx_commit"));
  }
  orders().sql().run("SET GLOBAL innodb_flush_log_at_trx_commit = 1");
  if (orders().is_oracle_mysql()) {
    orders().sql().run("SET GLOBAL xa_detach_on_prepare = OFF");
    EXPECT_NO_THROW(expect_refusal(Errc::unsuitable_server, "xa_detach_on_prepare"));
    orders().sql().run("SET GLOBAL xa_detach_on_prepare = ON");
  }
  expect_transfer_commits(1);
}

TEST_F(Startup, NamesTheGrantThatOnlyOraclesMysqlNeedsForRecovery) {
  leave_in_doubt(Stage::decided, {2});
  if (orders().is_oracle_mysql()) {
    orders().sql().run("REVOKE XA_RECOVER_ADMIN ON *.* FROM " + orders().name());
    expect_refusal(Errc::access_denied, "XA_RECOVER_ADMIN");
    EXPECT_EQ(prepared(Server::mysql).size(), 1U);
    orders().sql().run("GRANT XA_RECOVER_ADMIN ON *.* TO " + orders().name());
  }
  orders().sql().run("REVOKE PROCESS ON *.* FROM " + orders().name());
  manager();
  EXPECT_EQ(fate(2), Fate::committed);
}

// A file in the way stops root too, which no permission would.
TEST_F(Startup, RefusesALogDirectoryThatCannotBeWritten) {
  config().log = write_file("in-the-way", "") / "log";
  expect_refusal(Errc::config, "in-the-way");
  config().log = directory() / "new" / "journal é";
  expect_transfer_commits(1);
}

TEST_F(Startup, ChecksAConfigBuiltInCode) {
  config().name = "two words";
  expect_refusal(Errc::config, "name");
}

TEST_F(Startup, RefusesABadUrlWithoutShowingItsPassword) {
  for (const std::string& resource : Strings{"orders", "ledger"}) {
    std::string& url = config().resources.at(resource).url;
    const std::string good = url;
    for (const auto& [from, to] :
         {std::pair{"@127.0.0.1", "@[127.0.0.1"}, {"?", "?no_such_option=1&"}, {"://", "s://"}}) {
      replace(url, from, to);
      SCOPED_TRACE(url);
      expect_refusal(Errc::config, resource);
      url = good;
    }
  }
}

}  // namespace
}  // namespace xatm::test
