// Every transaction starts from the same state, whatever the one before it did to the session.

#include <xatm/mysql.hpp>
#include <xatm/postgres.hpp>

#include "sql/fixture.hpp"

namespace xatm::test {
namespace {

struct Leftover {
  const char* name;
  Server server;
  const char* change;  ///< {0} is another schema, and {1} a role.
  const char* probe;
  const char* schema = nullptr;  ///< Run first, by an administrator.
};

// clang-format off
const std::array leftovers{
    Leftover{"SqlMode", Server::mysql, "SET sql_mode = ''", "SELECT @@sql_mode"},
    Leftover{"Database", Server::mysql, "USE {0}", "SELECT DATABASE()"},
    Leftover{"ForeignKeyChecks", Server::mysql, "SET foreign_key_checks = 0", "SELECT @@foreign_key_checks"},
    Leftover{"VariableOfASelect", Server::mysql, "SELECT @card := 'x'", "SELECT @card"},
    Leftover{"VariableInACodeComment", Server::mysql, "SELECT 1 /*!40101 , @card := 'x' */", "SELECT @card"},
    Leftover{"VariableOfATrigger", Server::mysql, "INSERT INTO t VALUES (1)", "SELECT @card",
             "CREATE TABLE t (n INT); CREATE TRIGGER t BEFORE INSERT ON t FOR EACH ROW SELECT 7 INTO @card"},
    Leftover{"SettingOfAFunction", Server::mysql, "SELECT f()", "SELECT @@foreign_key_checks",
             "CREATE FUNCTION f() RETURNS INT DETERMINISTIC BEGIN SET foreign_key_checks = 0; RETURN 1; END"},
    Leftover{"NamedLock", Server::mysql, "SELECT GET_LOCK('{0}', 0)", "SELECT IS_FREE_LOCK('{0}')"},
    Leftover{"LastInsertId", Server::mysql, "INSERT INTO t VALUES (NULL)", "SELECT LAST_INSERT_ID()",
             "CREATE TABLE t (n INT PRIMARY KEY AUTO_INCREMENT)"},
    Leftover{"Warnings", Server::mysql, "SELECT 1 + 'secret'", "SELECT @@warning_count"},
    Leftover{"MysqlZone", Server::mysql, "SET time_zone = '+09:00'", "SELECT FROM_UNIXTIME(86400)"},
    Leftover{"Clock", Server::mysql, "SET timestamp = 86400", "SELECT YEAR(NOW()) > 1970"},
    Leftover{"MysqlLockTimeout", Server::mysql, "SET innodb_lock_wait_timeout = 999", "SELECT @@innodb_lock_wait_timeout"},
    Leftover{"SearchPath", Server::postgres, "SET search_path = {0}", "SELECT current_schema()"},
    Leftover{"Role", Server::postgres, "SET ROLE {1}", "SELECT current_user"},
    Leftover{"CustomSetting", Server::postgres, "SET app.tenant = 'a'", "SELECT current_setting('app.tenant', true)"},
    Leftover{"LocalCustomSetting", Server::postgres, "SELECT set_config('app.tenant', 'a', true)", "SELECT current_setting('app.tenant', true)"},
    Leftover{"SettingOfAPostgresFunction", Server::postgres, "SELECT f()", "SHOW work_mem",
             "CREATE FUNCTION f() RETURNS text AS $$SELECT set_config('work_mem', '1GB', false)$$ LANGUAGE sql"},
    Leftover{"AdvisoryLock", Server::postgres, "SELECT pg_advisory_lock(7)", "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 7"},
    Leftover{"PreparedStatement", Server::postgres, "PREPARE mine AS SELECT 1", "SELECT count(*) FROM pg_prepared_statements WHERE name = 'mine'"},
    Leftover{"Cursor", Server::postgres, "DECLARE c CURSOR FOR SELECT 1", "SELECT count(*) FROM pg_cursors WHERE name = 'c'"},
    Leftover{"PostgresZone", Server::postgres, "SET TimeZone = 'Asia/Tokyo'", "SHOW TimeZone"},
    Leftover{"DefaultIsolation", Server::postgres, "SET default_transaction_isolation = serializable", "SHOW transaction_isolation"},
    Leftover{"PostgresLockTimeout", Server::postgres, "SET lock_timeout = 0", "SHOW lock_timeout"},
};
// clang-format on

class WithRole : public SqlTest {
 protected:
  /// A role without privileges, which the job's account may take.
  std::string add_role() {
    const std::string role = ledger().name() + "_clerk";
    if (ledger()
            .sql()
            .run(fmt::format("SELECT 1 FROM pg_roles WHERE rolname = '{}'", role))
            .empty()) {
      ledger().sql().run(fmt::format("CREATE ROLE {0}; GRANT {0} TO {1}", role, ledger().name()));
    }
    ledger().sql().run("GRANT USAGE ON SCHEMA public TO " + role);
    return role;
  }
};

class SessionState : public WithRole, public testing::WithParamInterface<Leftover> {};

TEST_P(SessionState, IsGoneAfterEveryKindOfEnding) {
  const Leftover& row = GetParam();
  const auto fill = [schema = add_schema(row.server, "other"), role = add_role()](const char* sql) {
    return fmt::format(fmt::runtime(sql), schema, role);
  };
  if (row.schema != nullptr) {
    database(row.server).sql().run(row.schema);
  }
  const std::string resource = resource_on(row.server);
  const std::string fresh = text_on(row.server, fill(row.probe));
  int number = 0;
  for (const Strings& written : {Strings{"orders", "ledger"}, {resource}, {}}) {
    for (const bool as_script : {false, true}) {
      Transaction tx = begin_transfer(++number, written);
      as_script ? tx.on(resource).script(fill(row.change)) : tx.on(resource).exec(fill(row.change));
      written.empty() ? tx.rollback() : static_cast<void>(tx.commit());
      EXPECT_EQ(text_on(row.server, fill(row.probe)), fresh) << number;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Of, SessionState, testing::ValuesIn(leftovers), row_name);

using NextTransaction = WithRole;

TEST_F(NextTransaction, IsStrictAgain) {
  orders().create_table("small (n TINYINT)");
  manager().begin().on("orders").exec("SET sql_mode = ''");
  EXPECT_THROW(commit_on(Server::mysql, "INSERT INTO small VALUES (500)"), RolledBack);
  EXPECT_EQ(orders().sql().number("SELECT COUNT(*) FROM small"), 0);
}

TEST_F(NextTransaction, FindsNoTemporaryTable) {
  for (const Server server : {Server::mysql, Server::postgres}) {
    if (database(server).is_oracle_mysql()) {  // it has none in a branch
      EXPECT_THROW(commit_on(server, "CREATE TEMPORARY TABLE journal (number INT)"), RolledBack);
    } else {
      commit_on(server, "CREATE TEMPORARY TABLE journal (number INT)");
    }
  }
  expect_transfer_commits(1);
}

TEST_F(NextTransaction, ReadsNoOtherTenantsRows) {
  const std::string role = add_role();
  ledger().sql().run(fmt::format(
      "CREATE TABLE secret (tenant text); INSERT INTO secret VALUES ('a'); GRANT SELECT ON secret "
      "TO PUBLIC; ALTER TABLE secret ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON secret TO {} "
      "USING (tenant = current_setting('app.tenant', true))",
      role));
  commit_on(Server::postgres, [&](const Branch& branch) {
    branch.script(fmt::format("SET ROLE {}; SET app.tenant = 'a'", role));
    EXPECT_EQ(branch.query("SELECT * FROM secret").size(), 1U);
  });
  EXPECT_EQ(text_on(Server::postgres, "SELECT count(*) FROM secret"), "0");
}

TEST_F(NextTransaction, ReadsNoValueThatWasBound) {
  commit_on(Server::mysql, [](const Branch& branch) {
    branch.exec("SELECT ?, ?", "card", "pin");
    branch.exec_many("SELECT ?, ?, ?", std::array{Values{"a", "b", "c"}});
  });
  EXPECT_EQ(text_on(Server::mysql, "SELECT COALESCE(@xatm_sql, @xatm_0, @xatm_1, @xatm_2)"),
            "NULL");
}

TEST_F(NextTransaction, HasNoLastValueOfASequence) {
  ledger().create_table("t (n serial)");
  commit_on(Server::postgres, "INSERT INTO t DEFAULT VALUES");
  EXPECT_EQ(error_from([&] { text_on(Server::postgres, "SELECT lastval()"); }).server_code(),
            "55000");
}

TEST_F(NextTransaction, InheritsNothingFromABorrower) {
  for (int round = 0; round < 2; ++round) {
    manager().run([](Transaction& tx) {
      with_mysql(tx.on("orders"), [](MYSQL* handle) { mysql_query(handle, "DO @card := 1"); });
      with_postgres(tx.on("ledger"), [](pqxx::transaction_base& work) {
        work.exec("SET work_mem = '1GB'");
        work.conn().prepare("mine", "SELECT 1");
        work.exec("PREPARE other AS SELECT 1");
      });
    });
  }
  EXPECT_EQ(text_on(Server::mysql, "SELECT @card"), "NULL");
  EXPECT_NE(text_on(Server::postgres, "SHOW work_mem"), "1GB");
}

using SessionSql = SqlServerTest;

TEST_P(SessionSql, IsWhatEveryTransactionStartsFrom) {
  const std::string schema = add_schema(server(), "tenant");
  db().create_table(schema + ".note (n INT)");
  settings(server()).session_sql = {pick("USE ", "SET search_path = ") + schema + ";",
                                    pick("SET @who = 'me' -- why", "SET app.who = 'me' -- why")};
  const Trap& logins = db().proxy().watch(pick("SELECT VERSION()", "max_prepared_transactions"));
  for (int round = 0; round < 3; ++round) {
    const int before = logins.hits();
    manager().run(
        {.once = std::to_string(round), .isolation = Isolation::strict}, [&](Transaction& tx) {
          const Branch& branch = tx.on(resource());
          branch.exec("INSERT INTO note VALUES (1)");
          const Result who = branch.query(pick("SELECT @who", "SHOW app.who"));
          EXPECT_EQ(who[0][0].as<std::string>(), "me");
          branch.script(pick("SET @who = 'you'; USE ", "SET app.who = 'you'; SET search_path = ") +
                        db().name());
        });
    EXPECT_TRUE(round == 0 || logins.hits() == before) << "the connection was not kept";
  }
  EXPECT_EQ(db().sql().number("SELECT COUNT(*) FROM " + schema + ".note"), 3);
}

TEST_P(SessionSql, ThatIsWrongIsRefusedBeforeAnyWorkAndDoesNotStopRecovery) {
  first_run();
  leave_in_doubt(Stage::decided);
  for (const char* sql : {"SET no_such_setting = 1", "DELETE FROM journal", "BEGIN"}) {
    settings(server()).session_sql = {sql};
    EXPECT_TRUE(exited(xatm({"recover"}), 0));
    EXPECT_TRUE(exited(xatm({"check"}), 2, "session_sql"));
    EXPECT_TRUE(contains(error_from([&] { manager(); }).cause(), "session_sql"));
  }
  EXPECT_EQ(fate(1), Fate::committed);
}

INSTANTIATE_TEST_SUITE_P(On, SessionSql, both_servers, server_name);

using OwnStatements = WithRole;

TEST_F(OwnStatements, WorkWhateverTheJobHasSet) {
  const std::string role = add_role();
  const std::string database = add_schema(Server::mysql, "other");
  for (const int number : {1, 2}) {
    manager().run({.once = std::to_string(number)}, [&](Transaction& tx) {
      transfer(tx, number);
      tx.on("orders").script(
          fmt::format("USE {}; SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES', sql_select_limit = 0, "
                      "completion_type = 'RELEASE', sql_safe_updates = 1; SET NAMES latin1",
                      database));
      tx.on("ledger").script(
          fmt::format("SET ROLE {}; SET search_path = ''; SET standard_conforming_strings = off; "
                      "SET client_encoding = LATIN1; SET DateStyle = German",
                      role));
      for (const auto& [resource, sql] : {std::pair{"orders", "SELECT ?, CHAR_LENGTH('é') LIMIT 1"},
                                          {"ledger", "SELECT $1, length('é')"}}) {
        const Result rows = tx.on(resource).query(sql, "é😀");
        EXPECT_EQ(rows[0][0], Value{"é😀"});
        EXPECT_EQ(rows[0][1], Value{1});
      }
    });
    EXPECT_EQ(fate(number), Fate::committed);
  }
}

TEST_F(OwnStatements, LeaveABranchOfAnotherRoleForRecoveryToFinish) {
  const std::string role = add_role();
  ledger().sql().run("GRANT ALL ON account, journal TO " + role);
  settings(Server::postgres).session_sql = {"SET ROLE " + role};
  first_run();
  leave_in_doubt(Stage::decided);
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_EQ(fate(1), Fate::committed);
  expect_transfer_commits(2);
  EXPECT_TRUE(events(Event::Kind::recovered).empty());
  EXPECT_EQ(text_on(Server::postgres, "SELECT current_user"), role);
}

TEST_F(NextTransaction, GetsAnAdvisoryLockOnlyOnceItsHolderHasCommitted) {
  const std::string is_free = "SELECT pg_try_advisory_xact_lock(7)";
  const auto other = ledger().connect();
  Transaction tx = begin_transfer(1);
  tx.on("ledger").exec("SELECT pg_advisory_lock(7)");
  const Trap& phase_two = ledger().proxy().set(
      {.text = "COMMIT PREPARED", .action = [&] { EXPECT_EQ(other->text(is_free), "f"); }});
  tx.commit();
  EXPECT_EQ(phase_two.hits(), 1);
  EXPECT_EQ(other->text(is_free), "t");
}

// A deadline ends sessions by their tags.
TEST_F(OwnStatements, StillFindASessionWhoseTagsTheJobHasDropped) {
  for (const Server server : {Server::mysql, Server::postgres}) {
    Database& db = database(server);
    const bool mysql = server == Server::mysql;
    const auto holder = db.connect();
    holder->run("BEGIN; " + add_cents(2, 0));
    Transaction tx = manager().begin({.timeout = std::chrono::seconds{2}});
    const Branch& branch = tx.on(resource_on(server));
    const auto session =
        branch.query(mysql ? "SELECT CONNECTION_ID()" : "SELECT pg_backend_pid()")[0][0]
            .as<std::string>();
    branch.exec(mysql ? "DO RELEASE_ALL_LOCKS()" : "SET application_name = 'mine'");
    const Trap& kill = db.proxy().watch(
        fmt::format(fmt::runtime(mysql ? "KILL {}" : "pg_terminate_backend({})"), session));
    EXPECT_EQ(error_from([&] { branch.exec(add_cents(2, 0)); }).code(), Errc::timeout);
    EXPECT_TRUE(eventually([&] { return std::ranges::count(db.sessions(), session) == 0; }));
    EXPECT_TRUE(mysql || kill.hits() > 0);  // MySQL may see by itself that its client has gone
  }
}

}  // namespace
}  // namespace xatm::test
