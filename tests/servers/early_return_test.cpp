// Return::after_decision: the caller goes on while phase two is still under way.

#include "fixture.hpp"

namespace xatm::test {
namespace {

class EarlyReturn : public ServerTest {
 protected:
  Receipt run_early(int number, const Strings& resources = {"orders", "ledger"}) {
    return manager().run({.returns = Return::after_decision},
                         [&](Transaction& tx) { transfer(tx, number, resources); });
  }

  Trap& hold_commits() { return db().proxy().on_every(messages().commit, Effect::hold); }
};

TEST_P(EarlyReturn, ComesBeforePhaseTwoWhichCanBeWaitedFor) {
  Trap& commits = hold_commits();
  EXPECT_EQ(run_early(1).pending, (Strings{"orders", "ledger"}));
  EXPECT_FALSE(manager().wait_for_pending(50ms));
  EXPECT_FALSE(db().has_transfer(1));

  commits.release();
  EXPECT_TRUE(manager().wait_for_pending(std::chrono::milliseconds::max()));
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_EQ(prepared(), Strings{});
}

TEST_P(EarlyReturn, LeavesABacklogNoLongerThanThePool) {
  config().pool_size = 2;
  config().pool_timeout = 100ms;
  Trap& commits = hold_commits();
  run_early(1);
  run_early(2);
  EXPECT_EQ(error_from([&] { run_early(3); }).code(), Errc::pool_exhausted);

  commits.release();
  ASSERT_TRUE(manager().wait_for_pending(patience));
  expect_transfer_commits(3);
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_EQ(fate(2), Fate::committed);
}

TEST_P(EarlyReturn, WhoseCommitsAreLostIsFinishedByRecovery) {
  Trap& commits = hold_commits();
  for (const int number : {1, 2, 3}) {
    run_early(number);
  }
  ASSERT_TRUE(commits.wait_for_hits(3));
  commits.release(Effect::cut);
  ASSERT_TRUE(manager().wait_for_pending(patience));
  for (const int number : {1, 2, 3}) {
    EXPECT_EQ(fate(number), Fate::committed);
  }
}

TEST_P(EarlyReturn, IsFinishedByTheTimeTheManagerHasClosed) {
  for (int number = 1; number <= 10; ++number) {
    run_early(number);
  }
  close_manager();
  EXPECT_EQ(prepared(), Strings{});
  EXPECT_EQ(fate(10), Fate::committed);
  EXPECT_TRUE(exited(xatm({"status"}), 0));
}

TEST_P(EarlyReturn, WhoseCommitIsLostAsTheManagerClosesIsStillFinished) {
  Trap& commits = hold_commits();
  run_early(1);
  ASSERT_TRUE(commits.wait_for_hits());
  commits.release(Effect::cut);
  close_manager();
  EXPECT_EQ(prepared(), Strings{});
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_P(EarlyReturn, WhoseBranchIsRolledBackFromOutsideMakesTheWaitThrow) {
  Trap& commit = ledger().proxy().hold("COMMIT PREPARED");
  const Receipt receipt = manager().run({.returns = Return::after_decision}, [](Transaction& tx) {
    tx.on("orders").exec(add_to_journal(1));
    tx.on("ledger").exec(add_to_journal(1));
  });
  ASSERT_TRUE(commit.wait_for_hits());
  ledger().roll_back_prepared(receipt.id);
  commit.release();
  EXPECT_THROW(static_cast<void>(manager().wait_for_pending(patience)), Mixed);
  EXPECT_EQ(fate(1), Fate::split);
}

TEST_P(EarlyReturn, DoesNotApplyToAOnePhaseCommit) {
  EXPECT_EQ(run_early(1, {resource()}).pending, Strings{});
  EXPECT_EQ(fate(1, {resource()}), Fate::committed);
}

INSTANTIATE_TEST_SUITE_P(On, EarlyReturn, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
