// Phase two under trouble, and recovery by a Manager at start-up and in the background.

#include <fmt/format.h>

#include <list>
#include <numeric>

#include "fixture.hpp"
#include "support/job.hpp"

namespace xatm::test {
namespace {

using PhaseTwo = ServerTest;

TEST_P(PhaseTwo, ReportsAStoppedServerAsPendingAndFinishesWhenItIsBack) {
  config().finish_timeout = 100ms;
  ServerControl control{server()};
  Transaction tx = begin_transfer(1);
  db().proxy().cut(messages().commit, Moment::before, [&] { control.stop(); });
  EXPECT_EQ(tx.commit().pending, Strings{resource()});
  EXPECT_TRUE(database(other_resource()).has_transfer(1));
  control.start();
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_P(PhaseTwo, ReconnectsWhenItsSessionIsKilledAfterTheDecision) {
  Transaction tx = begin_transfer(1);
  const Trap& trap =
      db().proxy().set({.text = messages().commit, .action = [&] { db().kill_sessions(); }});
  EXPECT_EQ(tx.commit().pending, Strings{});
  EXPECT_EQ(trap.hits(), 1);
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_P(PhaseTwo, ReconnectsWhenItsSessionTimesOutAfterTheDecision) {
  if (server() == Server::postgres) {  // where a transaction's own setting ends with its prepare
    db().sql().run(fmt::format("ALTER ROLE {} SET idle_session_timeout = '500ms'", db().name()));
  }
  Transaction tx = begin_transfer(1);
  const Branch& branch = tx.on(resource());
  const auto session =
      std::to_string(branch.query(pick("SELECT CONNECTION_ID()", "SELECT pg_backend_pid()"))[0][0]
                         .as<std::int64_t>());
  branch.exec(pick("SET SESSION wait_timeout = 1", "SELECT 1"));
  const auto timed_out = [&] {
    const Strings left = db().sessions();
    return std::find(left.begin(), left.end(), session) == left.end();
  };
  const Trap& trap = db().proxy().set(
      {.text = messages().commit, .action = [&] { EXPECT_TRUE(eventually(timed_out)); }});
  EXPECT_EQ(tx.commit().pending, Strings{});
  EXPECT_EQ(trap.hits(), 1);
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_P(PhaseTwo, DoesNotWaitForEverOnASilentServer) {
  config().reply_timeout = 1s;
  Transaction tx = begin_transfer(1);
  db().proxy().hold(messages().commit);
  tx.commit();
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_P(PhaseTwo, KeepsTryingAfterAnErrorItDoesNotKnow) {
  config().finish_timeout = 100ms;
  Transaction tx = begin_transfer(1);
  Trap& refusal = db().proxy().on_every(messages().commit, Effect::refuse);
  EXPECT_EQ(tx.commit().pending, Strings{resource()});
  EXPECT_EQ(prepared().size(), 1U);
  refusal.release();
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_P(PhaseTwo, IsMissingFromOnePhaseSoALostReplyThatNoServerCanTellNeedsAPerson) {
  manager();
  ServerControl control{server()};
  db().proxy().cut(messages().commit_one_phase, Moment::after, [&] { control.crash_and_start(); });
  const auto error = error_from<InDoubt>([&] { run_transfer(1, {resource()}); });
  EXPECT_EQ(error.code(), Errc::reply_lost);
  EXPECT_FALSE(error.transient());
  EXPECT_EQ(fate(1, {resource()}), Fate::committed);
  EXPECT_TRUE(exited(xatm({"recover"}), 4, "needs a person"));
}

INSTANTIATE_TEST_SUITE_P(On, PhaseTwo, both_servers, server_name);

using Isolated = ServerTest;

TEST_P(Isolated, OneRefusedBranchHoldsUpNothingElse) {
  std::vector<int> numbers(11);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::string stubborn = leave_in_doubt(Stage::decided, numbers).at(5);
  Trap& refusal =
      db().proxy().on_every(fmt::format("{} '{}", messages().commit, stubborn), Effect::refuse);
  config().finish_timeout = 100ms;
  config().recovery_interval = 20ms;
  expect_transfer_commits(20);
  for (const int number : numbers) {
    EXPECT_EQ(db().has_transfer(number), number != 5) << number;
  }
  EXPECT_EQ(prepared().size(), 1U);
  EXPECT_EQ(events(Event::Kind::recovered).size(), 21U);

  ASSERT_TRUE(refusal.wait_for_hits(refusal.hits() + 3));
  const std::vector<Event> stuck = events(Event::Kind::stuck);
  ASSERT_EQ(stuck.size(), 1U) << "a lasting condition is reported once";
  EXPECT_EQ(stuck[0].transaction, stubborn);
  EXPECT_EQ(stuck[0].resource, resource());
  EXPECT_TRUE(contains(stuck[0].message, "syntax"));
  EXPECT_TRUE(exited(xatm({"recover"}), 3, stubborn));

  refusal.release();
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(fate(5), Fate::committed);
}

TEST_P(Isolated, AnUnreachableResourceHoldsUpNothingElse) {
  const std::string other = other_resource();
  leave_in_doubt(Stage::decided);
  db().proxy().disconnect();
  run_transfer(2, {other});
  EXPECT_TRUE(database(other).has_transfer(1));
  ASSERT_EQ(events(Event::Kind::unreachable).size(), 1U);
  EXPECT_EQ(events(Event::Kind::unreachable)[0].resource, resource());
  EXPECT_EQ(error_from<RolledBack>([&] { run_transfer(3); }).code(), Errc::unreachable);

  db().proxy().reconnect();
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(fate(1), Fate::committed);
  expect_transfer_commits(3);
}

TEST_P(Isolated, AFailedScanIsNotAnEmptyOne) {
  leave_in_doubt(Stage::decided);
  Trap& refusal = db().proxy().on_every(messages().scan, Effect::refuse);
  EXPECT_NE(xatm({"recover"}).status, 0);
  EXPECT_EQ(prepared(server()).size(), 1U);
  refusal.release();
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_EQ(fate(1), Fate::committed);
}

INSTANTIATE_TEST_SUITE_P(On, Isolated, both_servers, server_name);

using Recovery = ManagerTest;

TEST_F(Recovery, AtStartUpFollowsTheLogOnSeveralDatabasesOfEachServer) {
  add_resource("stock", Server::mysql);
  add_resource("audit", Server::postgres);
  int number = 0;
  for (const Stage stage :
       {Stage::undecided, Stage::decided, Stage::orders_committed, Stage::ledger_committed}) {
    leave_in_doubt(stage, {++number});
    EXPECT_EQ(prepared().size(), stage <= Stage::decided ? 4U : 3U);
    manager();
    EXPECT_EQ(prepared(), Strings{});
    EXPECT_EQ(fate(number, {"orders", "ledger", "stock", "audit"}),
              stage == Stage::undecided ? Fate::absent : Fate::committed);
    close_manager();
  }
}

// While the old session lives, MariaDB lists the branch but answers "unknown XID" to its commit.
TEST_F(Recovery, KeepsTheDecisionWhileTheOldSessionOwnsTheBranch) {
  config().finish_timeout = 200ms;
  const Messages& mysql = messages_to(Server::mysql);
  manager();
  Trap& old_session = orders().proxy().set({.text = mysql.commit, .effect = Effect::cut_client});
  orders().proxy().on_every(mysql.kill, Effect::refuse);
  const Receipt receipt = begin_transfer(1).commit();
  EXPECT_EQ(receipt.pending.empty(), orders().has_transfer(1));
  if (!orders().is_oracle_mysql()) {
    EXPECT_EQ(receipt.pending, Strings{"orders"});
    close_manager();
    EXPECT_TRUE(exited(xatm({"recover"}), 3));
    EXPECT_EQ(prepared().size(), 1U);
    manager();
  }
  old_session.release();
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Recovery, TakesOnlyTheDeadJobsTransactionsFromASharedLog) {
  std::list<Job> jobs;
  for (int started = 0; started < 4; ++started) {
    ASSERT_TRUE(jobs.emplace_back(config_file()).open().sync());
  }
  const auto hold_votes = [&](Server server) -> Trap& {
    return database(server).proxy().set(
        {messages_to(server).prepare, Moment::after, Effect::hold, Fault::every});
  };
  Trap& mysql_votes = hold_votes(Server::mysql);
  Trap& postgres_votes = hold_votes(Server::postgres);
  int number = 0;
  for (Job& job : jobs) {
    job.transfer(++number);
  }
  ASSERT_TRUE(mysql_votes.wait_for_hits(4) && postgres_votes.wait_for_hits(4));
  const std::string dead = jobs.back().id_of(4);
  jobs.pop_back();

  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_EQ(prepared().size(), 6U);
  for (const std::string& branch : prepared()) {
    EXPECT_FALSE(branch.starts_with(dead)) << branch;
  }
  mysql_votes.release();
  postgres_votes.release();
  number = 0;
  for (Job& job : jobs) {
    EXPECT_TRUE(exited(job.finish(), 0, fmt::format("told {} committed", ++number)));
    EXPECT_EQ(fate(number), Fate::committed);
  }
  EXPECT_EQ(fate(4), Fate::absent);
}

TEST_F(Recovery, InTheBackgroundFinishesAfterAnotherProcessDies) {
  config().recovery_interval = 20ms;
  manager();
  const std::string id = leave_in_doubt(Stage::ledger_committed).at(0);
  ASSERT_TRUE(eventually([&] { return !events(Event::Kind::recovered).empty(); }));
  EXPECT_EQ(events(Event::Kind::recovered)[0].transaction, id);
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Recovery, LeavesAnotherJobsBranchesAlone) {
  Rig neighbour;
  neighbour.leave_in_doubt(Stage::undecided);
  ledger().sql().run("BEGIN; PREPARE TRANSACTION 'foreign'");
  expect_transfer_commits(1);
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_EQ(neighbour.prepared().size(), 2U);
  EXPECT_EQ(ledger().prepared("foreign").size(), 1U);
  ledger().roll_back_prepared("foreign");
  EXPECT_TRUE(exited(neighbour.xatm({"recover"}), 0));
}

TEST_F(Recovery, NeverPresumesAbortFromALostLog) {
  leave_in_doubt(Stage::orders_committed);
  std::filesystem::rename(config().log, directory() / "elsewhere");
  EXPECT_EQ(error_from([&] { manager(); }).code(), Errc::wrong_log);
  EXPECT_TRUE(exited(xatm({"recover"}), 4));
  EXPECT_EQ(prepared().size(), 1U);
  std::filesystem::remove_all(config().log);
  std::filesystem::rename(directory() / "elsewhere", config().log);
  manager();
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Recovery, IsNotStoppedByASinkThatThrows) {
  leave_in_doubt(Stage::decided);
  const Manager throwing{config(), [](const Event&) { throw std::runtime_error{"sink"}; }};
  EXPECT_EQ(fate(1), Fate::committed);
}

}  // namespace
}  // namespace xatm::test
