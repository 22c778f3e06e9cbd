// SQL that would end its branch, that would not be run, or that fails: nothing commits, and the
// error says where and why.

#include <xatm/mysql.hpp>
#include <xatm/postgres.hpp>

#include "sql/fixture.hpp"

namespace xatm::test {
namespace {

class OwnEnding : public SqlTest {
 protected:
  Finished exec_files(const std::string& mysql, const std::string& postgres) {
    return xatm({"exec", "--on", "orders", "@" + write_file("debit.sql", mysql).string(), "--on",
                 "ledger", "@" + write_file("credit.sql", postgres).string()});
  }
};

TEST_F(OwnEnding, OnPostgresIsRefusedBeforeItIsSent) {
  for (const char* sql :
       {"COMMIT", "commit and chain", "END", "ABORT", "ROLLBACK", "ROLLBACK AND CHAIN",
        "PREPARE TRANSACTION 'mine'", "SELECT 1; /* a /* nested */ one */ COMMIT",
        "SELECT E'\\'', '\\'; COMMIT", "SELECT $a$ $$ $a$; -- one\rCOMMIT",
        "SELECT E'a'\n'\\''; END",
        "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; END; COMMIT"}) {
    EXPECT_EQ(expect_refused([&](Transaction& tx) { tx.on("ledger").script(sql); }).code(),
              Errc::usage)
        << sql;
  }
  expect_refused([](Transaction& tx) { tx.on("ledger").exec("COMMIT"); });
  expect_refused([](Transaction& tx) { tx.on("ledger").exec("DO $$BEGIN COMMIT; END$$"); });
  expect_refused([](Transaction& tx) {
    tx.on("ledger").exec("SET standard_conforming_strings = off");
    tx.on("ledger").script("SELECT '\\''; COMMIT; --'");
  });
}

TEST_F(OwnEnding, IsNotSeenInWhatOnlyLooksLikeOne) {
  commit_on(
      Server::postgres,
      "SELECT '; COMMIT', $x$; END$x$ AS \"; ABORT\"; /* ; COMMIT */ SAVEPOINT s; ROLLBACK TO s;"
      "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END;" +
          add_to_journal(1) + " -- ; COMMIT");
  EXPECT_TRUE(ledger().has_transfer(1));
}

TEST_F(OwnEnding, OnMysqlIsRefused) {
  for (const char* sql : {"COMMIT", "COMMIT AND CHAIN", "CREATE TABLE extra (id INT)"}) {
    EXPECT_EQ(expect_refused([&](Transaction& tx) { tx.on("orders").exec(sql); }).server_code(),
              "1399");
  }
  EXPECT_EQ(
      expect_refused([](Transaction& tx) { tx.on("orders").script("DO 0; xa end 'x'"); }).code(),
      Errc::usage);
}

TEST_F(OwnEnding, InAFileCommitsNothing) {
  EXPECT_TRUE(exited(exec_files(add_to_journal(1), "BEGIN;\n" + add_to_journal(1) + ";\nCOMMIT;\n"),
                     1, "COMMIT on line 3"));
  EXPECT_EQ(fate(1), Fate::absent);
  EXPECT_TRUE(exited(xatm({"status"}), 0));
}

TEST_F(OwnEnding, NorDoesAFileThatWouldNotBeRun) {
  const std::string insert = add_to_journal(1);
  EXPECT_TRUE(exited(exec_files("-- debit\r" + insert + ";\r", insert), 1, "CR"));
  EXPECT_TRUE(exited(exec_files("DO 0;\r# debit\r" + insert, insert), 1, "CR"));
  EXPECT_TRUE(exited(exec_files("-- to do\n/* later */\n", insert), 1, "only comments"));
  EXPECT_TRUE(exited(exec_files(insert, "-- to do\n;"), 1, "only comments"));
  EXPECT_EQ(fate(1), Fate::absent);
  EXPECT_TRUE(
      exited(exec_files("-- debit\r\n" + insert + ";\r\n-- end\r\n", "-- credit\r" + insert), 0));
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(OwnEnding, AnErrorInAFileNamesItsStatement) {
  orders().sql().run("CREATE PROCEDURE two() BEGIN SELECT 1; SELECT 2; END");
  const std::string insert = add_to_journal(1) + ";\n";
  for (const std::string& bad : {insert, std::string{"SELEC 'é';\n"}}) {
    const std::string rest = fmt::format("{}\n-- again\n{}", insert, bad);
    const Finished mysql = exec_files("CALL two();\n" + rest, "SELECT 1");
    EXPECT_TRUE(exited(mysql, 1, "(in statement 3, on line 5)"));
    EXPECT_TRUE(exited(mysql, 1, "debit.sql"));
    const Finished postgres = exec_files("DO 0", "SELECT 'ééé';\n" + rest);
    EXPECT_TRUE(exited(postgres, 1, "(in statement 3, on line 5)"));
    EXPECT_TRUE(exited(postgres, 1, "credit.sql"));
  }
}

TEST_F(OwnEnding, OnALentPostgresTransactionKeepsNothing) {
  for (const Strings& statements : {Strings{"COMMIT"},
                                    {"END"},
                                    {"COMMIT AND CHAIN"},
                                    {"PREPARE TRANSACTION 'mine'"},
                                    {"ROLLBACK", add_to_journal(2)},
                                    {"ROLLBACK; BEGIN", add_to_journal(2)}}) {
    expect_refused([&](Transaction& tx) {
      with_postgres(tx.on("ledger"), [&](pqxx::transaction_base& work) {
        for (const std::string& sql : statements) {
          try {
            work.exec(sql);
          } catch (const pqxx::sql_error&) {
            // Swallowed, as careless code would.
          }
        }
      });
    });
    EXPECT_FALSE(ledger().has_transfer(2)) << statements.front();
  }
}

TEST_F(OwnEnding, ALoanNeverTakesASnapshotBeforeALock) {
  const auto lock = [](Transaction& tx) {
    with_postgres(tx.on("ledger"), [](pqxx::transaction_base& work) { work.exec("LOCK journal"); });
  };
  manager().run(lock);
  EXPECT_TRUE(contains(
      error_from([&] { manager().run({.isolation = Isolation::repeatable_read}, lock); }).remedy(),
      "before with_postgres"));
}

TEST_F(OwnEnding, AnErrorThatLentMysqlCodeIgnoresStillDoomsTheTransaction) {
  orders().sql().run("ALTER TABLE account ADD CONSTRAINT covered CHECK (cents >= 0)");
  for (const std::string& failing : {add_cents(2, -5000), std::string{"UPDAT account"},
                                     std::string{"UPDATE account SET cent = 0"}}) {
    for (const bool prepared : {false, true}) {
      expect_refused([&](Transaction& tx) {
        with_mysql(tx.on("orders"), [&](MYSQL* handle) {
          if (prepared) {
            MYSQL_STMT* statement = mysql_stmt_init(handle);
            EXPECT_TRUE(mysql_stmt_prepare(statement, failing.data(), failing.size()) != 0 ||
                        mysql_stmt_execute(statement) != 0);
            mysql_stmt_close(statement);
          } else {
            EXPECT_NE(mysql_query(handle, failing.c_str()), 0);
          }
          EXPECT_EQ(mysql_query(handle, add_to_journal(2).c_str()), 0);
        });
      });
    }
  }
  manager().run([](Transaction& tx) {  // and an earlier error is not held against a later loan
    const Branch& branch = tx.on("orders");
    EXPECT_THROW(branch.savepoint([&] { branch.exec("UPDAT account"); }), Error);
    with_mysql(branch, [](MYSQL* handle) { mysql_query(handle, add_to_journal(3).c_str()); });
  });
  EXPECT_EQ(orders().sql().column("SELECT number FROM journal"), Strings{"3"});
}

TEST_F(OwnEnding, CopyThroughTheClientIsRefused) {
  for (const char* sql :
       {"COPY account TO STDOUT", "COPY (SELECT 1) TO stdout", "COPY journal FROM STDIN"}) {
    EXPECT_TRUE(contains(
        expect_refused([&](Transaction& tx) { tx.on("ledger").query(sql); }).cause(), "COPY"));
  }
}

TEST_F(OwnEnding, AValueOverThePacketLimitNamesThatLimit) {
  const ChangedSetting small{Server::mysql, "max_allowed_packet", "65536"};
  const std::string large(100'000, 'x');
  for (const Path path : {Path::first_in_branch, Path::query, Path::many}) {
    const RolledBack error = expect_refused(
        [&](Transaction& tx) { send_by(path, tx.on("orders"), "SELECT LENGTH(?)", {large}); });
    EXPECT_EQ(error.code(), Errc::limit);
    EXPECT_TRUE(contains(error.remedy(), "max_allowed_packet"));
  }
  EXPECT_EQ(
      expect_refused([&](Transaction& tx) { tx.on("orders").script("DO '" + large + "'"); }).code(),
      Errc::limit);
  EXPECT_EQ(value_on(Server::mysql, "SELECT LENGTH(?)", {large.substr(40'000)}), Value{60'000});
}

}  // namespace
}  // namespace xatm::test
