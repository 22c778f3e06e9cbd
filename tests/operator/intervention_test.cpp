// resolve, acknowledge, audit and recover --watch.

#include <fmt/format.h>

#include "base/text.hpp"
#include "operator/fixture.hpp"
#include "support/job.hpp"

namespace xatm::test {
namespace {

class Resolve : public OperatorTest {
 protected:
  /// Chooses to commit without the log, which takes effect on "orders" alone.
  void commit_half(const std::string& id) {
    Trap& stuck = refuse_commits(ledger());
    EXPECT_TRUE(exited(xatm({"resolve", id, "--commit", "--yes"}), 3, "the choice is recorded"));
    stuck.release();
    EXPECT_EQ(fate(1), Fate::split);
  }

  void expect_incident_until_acknowledged(const std::string& id, const std::string& detail) {
    EXPECT_TRUE(exited(xatm({"status"}), 4, detail));
    EXPECT_TRUE(exited(xatm({"recover"}), 4, detail));
    EXPECT_TRUE(printed(xatm({"status"}), 4, {detail, "acknowledge " + id}));
    EXPECT_TRUE(exited(xatm({"acknowledge", id, "--reason", "put right"}), 0, id));
    EXPECT_TRUE(exited(xatm({"recover"}), 0));
    EXPECT_EQ(status(0)["/incidents"], "[]");
    EXPECT_EQ(audit().each("/entries", "reason").back(), "put right");
  }
};

TEST_F(Resolve, TakesAnIdInEverySpellingAndFinishesOnlyThatOne) {
  const Strings ids = crash_at(Stage::decided, {1, 2, 3, 4, 5, 6, 7});
  const auto on_mysql = [&](std::size_t index) {
    return orders().prepared(ids[index] + "@").at(0);
  };
  const auto bqual = [&](std::size_t index) { return on_mysql(index).substr(ids[index].size()); };
  const Strings spellings{
      ids[0],
      on_mysql(1),
      " '" + ledger().prepared(ids[2] + "@").at(0) + "';\n",
      fmt::format("'{}','{}'", ids[3], bqual(3)),
      fmt::format("'{}', '{}', 1", ids[4], bqual(4)),
      fmt::format("X'{}',X'{}',1", detail::to_hex(ids[5]), detail::to_hex(bqual(5))),
      "0x" + detail::to_hex(on_mysql(6))};

  for (std::size_t index = 0; index < ids.size(); ++index) {
    EXPECT_TRUE(exited(xatm({"resolve", spellings[index], "--commit"}), 0, ids[index]));
    EXPECT_EQ(fate(static_cast<int>(index) + 1), Fate::committed);
    EXPECT_EQ(prepared().size(), 2 * (ids.size() - index - 1));
  }
  EXPECT_EQ(audit().each("/entries", "id"), ids);
  EXPECT_EQ(status(0)["/state"], "clean");
}

TEST_F(Resolve, ChangesNothingForABadIdOrAgainstTheLog) {
  const std::string id = crash_at(Stage::decided, {1, 2}).front();
  const std::string log = read_bytes(log_file(*this));
  const Strings before = databases();
  for (const std::string& unknown : Strings{id + "0", "nonsense", "X'zz'", "\x1b[2J\xff"}) {
    const Finished finished = xatm({"resolve", unknown, "--commit", "--yes"});
    EXPECT_TRUE(printed(finished, 2, {"unknown id", "nothing was changed"}));
    EXPECT_FALSE(contains(finished.err, "\x1b"));
  }
  for (const std::string& part : Strings{id.substr(0, id.rfind(':')), id.substr(1), ""}) {
    EXPECT_TRUE(printed(xatm({"resolve", part, "--commit", "--yes"}), 2, {"ambiguous id", id}));
  }
  EXPECT_TRUE(exited(xatm({"resolve", id}), 2, "--commit or --rollback"));
  EXPECT_TRUE(exited(xatm({"resolve", id, "--commit", "--rollback"}), 2));
  EXPECT_TRUE(exited(xatm({"acknowledge", id}), 2, "unknown id"));
  EXPECT_TRUE(exited(xatm({"resolve", id, "--rollback", "--yes"}), 4, "the log says commit"));
  EXPECT_TRUE(read_bytes(log_file(*this)) == log);
  EXPECT_EQ(databases(), before);
  expect_recovery_commits();
}

TEST_F(Resolve, RollsBackButNeverCommitsWhatATrustedLogDidNotDecide) {
  const std::string id = crash_at(Stage::undecided).front();
  EXPECT_TRUE(exited(xatm({"resolve", id, "--commit", "--yes"}), 4, "the log has no decision"));
  EXPECT_TRUE(exited(xatm({"audit"}), 0, "no operator's action"));
  EXPECT_TRUE(exited(xatm({"resolve", id, "--rollback", "--reason", "it\nblocks"}), 0));
  EXPECT_EQ(fate(1), Fate::absent);
  EXPECT_TRUE(
      printed(xatm({"audit"}), 0, {"Z resolve", "@", id + ": roll back", R"(it\x0ablocks)"}));
}

TEST_F(Resolve, RefusesALiveOwnerWithOrWithoutItsLog) {
  Job job{config_file()};
  ASSERT_TRUE(job.open().sync());
  Trap& vote = ledger().proxy().hold("PREPARE TRANSACTION", Moment::after);
  job.transfer(1);
  ASSERT_TRUE(vote.wait_for_hits());
  const Arguments resolve{"resolve", job.id_of(1), "--rollback", "--yes"};
  EXPECT_TRUE(exited(xatm(resolve), 4, "its owner is still running"));
  config().log = directory() / "another-host";
  EXPECT_TRUE(exited(xatm(resolve), 4, "may still be running elsewhere"));
  EXPECT_FALSE(exists(config().log));
  vote.release();
  ASSERT_TRUE(job.sync());
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Resolve, AndAdoptAreTheWayOutOfALogLostForGood) {
  const std::string id = crash_at(Stage::orders_committed).front();
  remove_all(config().log);
  EXPECT_TRUE(printed(xatm({"status"}), 4,
                      {"no log can tell", "orders: not prepared", "resolve " + id, " adopt"}));
  EXPECT_TRUE(printed(xatm({"resolve", id, "--commit"}), 4, {"Nothing proves", "--yes"}));
  EXPECT_FALSE(exists(config().log));
  EXPECT_EQ(prepared().size(), 1U);

  EXPECT_TRUE(exited(xatm({"resolve", id, "--commit", "--yes"}), 0));
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_TRUE(exited(xatm({"recover"}), 4, "missing log"));
  EXPECT_TRUE(exited(xatm({"adopt", "--yes"}), 0));
  EXPECT_EQ(audit().each("/entries", "action"), (Strings{"resolve", "adopt"}));
  EXPECT_EQ(audit()["/entries/0/detail"], "commit, without proof");
  expect_transfer_commits(2);
  EXPECT_EQ(status(0)["/state"], "clean");
}

TEST_F(Resolve, HalfDoneBindsTheNextOperator) {
  const std::string id = crash_at(Stage::undecided).front();
  mislay_log();
  commit_half(id);
  EXPECT_TRUE(printed(xatm({"status"}), 4, {"commit: an operator chose", id + " --commit\n"}));
  EXPECT_TRUE(exited(xatm({"resolve", id, "--rollback", "--yes"}), 4, "already decided"));
  EXPECT_TRUE(exited(xatm({"resolve", id, "--commit"}), 0));
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Resolve, HalfDoneIsFinishedByAdopt) {
  const std::string id = crash_at(Stage::undecided).front();
  mislay_log();
  commit_half(id);
  EXPECT_TRUE(exited(xatm({"adopt", "--yes"}), 0));
  expect_recovery_commits();
}

TEST_F(Resolve, HalfDoneIsFinishedByALogThatComesBackAndAgrees) {
  const std::string id = crash_at(Stage::decided).front();
  const auto put_back = mislay_log();
  commit_half(id);
  put_back();
  expect_recovery_commits();
  EXPECT_EQ(audit().each("/entries", "id"), Strings{id});
}

TEST_F(Resolve, HalfDoneIsNotSplitByALogThatComesBackWithoutADecision) {
  const std::string id = crash_at(Stage::undecided).front();
  const auto put_back = mislay_log();
  commit_half(id);
  put_back();
  expect_incident_until_acknowledged(id, "an operator committed it");
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Resolve, HalfDoneAsARollbackIsAnIncidentOnceTheLogComesBackSayingCommit) {
  const std::string id = crash_at(Stage::decided).front();
  const auto put_back = mislay_log();
  ledger().proxy().disconnect();
  EXPECT_TRUE(exited(xatm({"resolve", id, "--rollback", "--yes"}), 3));
  ledger().proxy().reconnect();
  put_back();
  expect_incident_until_acknowledged(id, "an operator rolled it back");
  // The caller may have been told of the commit, so the log wins, and the person redoes the rest.
  EXPECT_TRUE(ledger().has_transfer(1));
  EXPECT_FALSE(orders().has_transfer(1));
  orders().sql().run(add_cents(1, 1));
}

using Incident = Resolve;

TEST_F(Incident, IsRaisedByABranchRolledBackByHandOnPostgres) {
  const std::string id = crash_at(Stage::orders_committed).front();
  ledger().roll_back_prepared(id);
  const Json json = status(4);
  EXPECT_EQ(json.each("/incidents", "kind"), Strings{"contradicted"});
  EXPECT_EQ(json["/incidents/0/label"], "transfer 1");
  ledger().sql().run(add_cents(1, -1));
  expect_incident_until_acknowledged(id, "rolled back from outside");
}

TEST_F(Incident, IsNotRaisedByABranchCommittedByHand) {
  crash_at(Stage::orders_committed);
  ledger().sql().run("COMMIT PREPARED '" + prepared().at(0) + "'");
  expect_recovery_commits();
}

TEST_F(Incident, OfAMixedOutcomeOutlastsTheJobButDoesNotStopIt) {
  const auto mixed = error_from<Mixed>(
      [&] { manager().run([](Transaction& tx) { commit_on_loan(tx.on("ledger")); }); });
  close_manager();
  expect_transfer_commits(1);
  EXPECT_EQ(status(4).each("/incidents", "kind"), Strings{"escaped"});
  expect_incident_until_acknowledged(mixed.id(), "on resource 'ledger'");
}

using Watch = OperatorTest;

TEST_F(Watch, RecoversEachCrashAndEndsCleanlyOnSigterm) {
  config().recovery_interval = std::chrono::milliseconds{20};
  first_run();
  Child watcher{command({"recover", "--watch"})};
  leave_in_doubt(Stage::decided, {1});
  EXPECT_TRUE(becomes_settled());
  leave_in_doubt(Stage::undecided, {2});
  EXPECT_TRUE(becomes_settled());
  ::kill(watcher.pid(), SIGTERM);
  EXPECT_TRUE(printed(watcher.finish(), 0, {"committed ", "rolled back ", "stopped"}));
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_EQ(fate(2), Fate::absent);
}

TEST_F(Watch, ComplainsOnceOfAMissingLogAndGoesOnWhenItIsBack) {
  config().recovery_interval = std::chrono::milliseconds{20};
  crash_at(Stage::orders_committed);
  const auto put_back = mislay_log();
  const Trap& scans = ledger().proxy().watch("pg_prepared_xacts");
  Child watcher{command({"recover", "--watch"})};
  ASSERT_TRUE(scans.wait_for_hits(4));
  EXPECT_EQ(prepared().size(), 1U);
  put_back();
  EXPECT_TRUE(becomes_settled());
  ::kill(watcher.pid(), SIGINT);
  const Finished finished = watcher.finish();
  EXPECT_TRUE(printed(finished, 0, {"missing log", "after finishing 1 branch"}));
  EXPECT_EQ(finished.err.find("missing log"), finished.err.rfind("missing log"));
  EXPECT_EQ(fate(1), Fate::committed);
}

}  // namespace
}  // namespace xatm::test
