// `xatm exec` and `xatm recover` as a shell sees them. Every run is checked for the password.

#include <fmt/format.h>

#include "fixture.hpp"

namespace xatm::test {
namespace {

class Command : public ManagerTest {
 protected:
  /// `xatm exec` of transfer 1, followed by `more`.
  static Arguments exec_transfer(const Arguments& more = {}) {
    return joined({"exec", "--on", "orders", add_cents(1, -5), "--on", "ledger", add_cents(1, 5),
                   "--on", "orders", add_to_journal(1), "--on", "ledger", add_to_journal(1)},
                  more);
  }

  /// The command under a shell that first runs `setup`.
  static Finished in_shell(const std::string& setup, const Arguments& line) {
    return run_command(joined({"bash", "-c", setup + R"( && exec "$0" "$@")"}, line));
  }

  void expect_nothing_done(const Arguments& more, int status, std::string_view explanation) {
    const Finished finished = xatm(exec_transfer(more));
    EXPECT_TRUE(exited(finished, status));
    EXPECT_TRUE(contains(finished.err, explanation));
    EXPECT_EQ(fate(1), Fate::absent);
  }
};

TEST_F(Command, GivesHelpAndItsVersionWithoutAConfiguration) {
  const std::string program = command({}).front();
  EXPECT_TRUE(exited(run_command({program, "--version"}), 0, version()));
  EXPECT_TRUE(exited(run_command({program, "--help"}), 0, "recover"));
  EXPECT_TRUE(exited(run_command({program, "exec", "--help"}), 0, "--on"));
}

TEST_F(Command, RefusesWrongUsage) {
  for (const Arguments& arguments : {Arguments{},
                                     {"recovr"},
                                     {"recover", "--no-such-option"},
                                     {"exec"},
                                     {"exec", "--on", "orders"}}) {
    const Finished finished = xatm(arguments);
    EXPECT_TRUE(exited(finished, 2));
    EXPECT_NE(finished.err, "");
  }
  expect_nothing_done({"--on", "legder", "SELECT 1"}, 2, "legder");
  expect_nothing_done({"--isolation", "chaos"}, 2, "serializable");
  expect_nothing_done({"--label", std::string(4097, 'x')}, 2, "4096");
}

TEST_F(Command, ExecCommitsInTheOrderGivenAndPrintsTheId) {
  const Finished finished =
      xatm(exec_transfer({"--on", "ledger", "INSERT INTO journal SELECT number + 1 FROM journal",
                          "--label", std::string(1024, 'x'), "--isolation", "serializable"}));
  EXPECT_TRUE(exited(finished, 0));
  EXPECT_TRUE(contains(finished.out, "xatm1:" + config().name));
  EXPECT_EQ(finished.err, "");
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_TRUE(ledger().has_transfer(2));
}

TEST_F(Command, ExecReadsFilesAsEditorsSaveThem) {
  const std::string file =
      write_file("données.sql",
                 "\xEF\xBB\xBF-- clôture\r\nINSERT INTO note VALUES ('é; 日');\r\n"
                 "INSERT INTO journal VALUES (2);\r\n-- fin\r\n");
  orders().create_table("note (body TEXT)");
  ledger().create_table("note (body TEXT)");
  EXPECT_TRUE(
      exited(xatm(exec_transfer({"--on", "orders", "@" + file, "--on", "ledger", "@" + file})), 0));
  EXPECT_EQ(fate(2), Fate::committed);
  EXPECT_EQ(orders().sql().text("SELECT body FROM note"), "é; 日");
  EXPECT_EQ(ledger().sql().text("SELECT body FROM note"), "é; 日");
}

TEST_F(Command, ExecRefusesAFileThatItCannotUse) {
  const std::filesystem::path huge = write_file("huge.sql", "");
  std::filesystem::resize_file(huge, 1U << 30U);
  const std::filesystem::path with_nul = write_file("nul.sql", {"SELECT 1;\0SELECT 2", 18});
  for (const std::filesystem::path& file :
       {directory() / "missing.sql", directory(), huge, with_nul}) {
    expect_nothing_done({"--on", "ledger", "@" + file.string()}, 2, file.string());
  }
}

TEST_F(Command, ExecRollsBackWhenAStatementFails) {
  expect_nothing_done({"--on", "orders", "DELETE FROM no_such_table"}, 1, "no_such_table");
  expect_nothing_done({"--on", "ledger", add_to_journal(1)}, 1, "journal_pkey");
}

TEST_F(Command, ExecDoesNotBeginWithoutAServer) {
  ledger().proxy().disconnect();
  expect_nothing_done({}, 1, "ledger");
  ledger().proxy().reconnect();
  first_run();
  ledger().proxy().disconnect();
  expect_nothing_done({}, 1, "ledger");
}

TEST_F(Command, ExecDoesNotBeginOnAFullDisk) {
  first_run();
  const Finished finished = in_shell("trap '' XFSZ && ulimit -f 8", command(exec_transfer()));
  EXPECT_TRUE(exited(finished, 1, "space"));
  EXPECT_EQ(fate(1), Fate::absent);
  EXPECT_TRUE(exited(xatm(exec_transfer()), 0));
}

TEST_F(Command, ExecLeavesAPendingBranchToRecover) {
  config().finish_timeout = 100ms;
  Trap& refusal = ledger().proxy().on_every(messages_to(Server::postgres).commit, Effect::refuse);
  EXPECT_TRUE(exited(xatm(exec_transfer()), 3, "xatm recover"));
  EXPECT_EQ(prepared().size(), 1U);
  refusal.release();
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Command, ExecAsksForAPersonWhenWorkEscapes) {
  orders().sql().run(
      "CREATE TABLE note (n INT) ENGINE = MyISAM; CREATE PROCEDURE unreadable() INSERT INTO note "
      "VALUES (1)");
  EXPECT_TRUE(exited(
      xatm({"exec", "--on", "ledger", add_to_journal(1), "--on", "orders", "CALL unreadable()"}), 4,
      "orders"));
  EXPECT_FALSE(ledger().has_transfer(1));
}

TEST_F(Command, ExecAsksForAPersonWhenAOnePhaseReplyIsLost) {
  orders().proxy().set({messages_to(Server::mysql).commit_one_phase, Moment::after, Effect::cut});
  EXPECT_TRUE(exited(xatm({"exec", "--on", "orders", add_to_journal(1)}), 4, "orders"));
}

// A script that took a failure here for a rollback would run the transfer again.
TEST_F(Command, ExecStillSucceedsWhenItsOutputCannotBeWritten) {
  EXPECT_TRUE(exited(in_shell("exec > >(true) && wait $!", command(exec_transfer())), 0));
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Command, RecoverSaysWhatItFinishedAndThenHasNothingToDo) {
  const std::string id = leave_in_doubt(Stage::orders_committed).at(0);
  EXPECT_TRUE(exited(xatm({"recover"}), 0, id));
  EXPECT_EQ(fate(1), Fate::committed);
  const Finished again = xatm({"recover"});
  EXPECT_TRUE(exited(again, 0));
  EXPECT_FALSE(contains(again.out, id));
}

TEST_F(Command, RecoverIsUnfinishedWhileAResourceIsUnreachable) {
  leave_in_doubt(Stage::decided);
  orders().proxy().disconnect();
  EXPECT_TRUE(exited(xatm({"recover"}), 3, "orders"));
  EXPECT_TRUE(ledger().has_transfer(1));
  orders().proxy().reconnect();
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Command, FindsItsConfigurationInTheEnvironmentOrTheWorkingDirectory) {
  first_run();
  const Arguments recover{command({}).front(), "recover"};
  const std::string home = directory();
  EXPECT_TRUE(exited(in_shell(fmt::format("export XATM_CONFIG='{}/xatm.toml'", home), recover), 0));
  EXPECT_TRUE(exited(in_shell(fmt::format("unset XATM_CONFIG; cd '{}'", home), recover), 0));
  EXPECT_TRUE(exited(in_shell(fmt::format("unset XATM_CONFIG; cd '{}/log'", home), recover), 2,
                     "xatm.toml"));
}

TEST_F(Command, ExplainsABadConfigurationAndAcceptsAWindowsOne) {
  const std::string program = command({}).front();
  const auto exec_with = [&](const std::string& text) {
    const std::string file = write_file("edited.toml", text);
    return run_command(joined({program, "--config", file}, exec_transfer()));
  };
  const std::string good = config_text();
  EXPECT_TRUE(exited(exec_with("pool_sise = 3\n" + good), 2, "pool_sise"));
  EXPECT_TRUE(exited(exec_with(good + "password_env = 7\n"), 2, "password_env"));
  EXPECT_TRUE(exited(exec_with(fmt::format("{}password = \"{}\n", good, password)), 2));
  EXPECT_EQ(fate(1), Fate::absent);

  std::string windows = "\xEF\xBB\xBF# réglages\r\n";
  for (const char letter : good) {
    windows += letter == '\n' ? "\r\n" : std::string{letter};
  }
  EXPECT_TRUE(exited(exec_with(windows), 0));
  EXPECT_EQ(fate(1), Fate::committed);
}

}  // namespace
}  // namespace xatm::test
