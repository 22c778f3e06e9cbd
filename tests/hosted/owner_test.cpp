// Owners that fall silent, and come back.

#include <csignal>

#include "fixture.hpp"

namespace xatm::test {
namespace {

class SilentOwner : public Hosted {
 protected:
  SilentOwner() { config().owner_timeout = 1s; }

  /// Starts transfer 1, and pauses its job at the commit that decides.
  Trap& pause_at_decision(Job& job, Moment moment) {
    job.open().sync();
    Trap& commit = db().proxy().hold(messages().commit_one_phase, moment);
    job.transfer(1);
    EXPECT_TRUE(commit.wait_for_hits()) << job.out();
    ::kill(job.pid(), SIGSTOP);
    return commit;
  }

  void recover_until_settled() {
    EXPECT_TRUE(eventually([&] { return xatm({"recover"}).status == 0 && prepared().empty(); }));
  }

  void wake_and_expect_it_to_go_on(Job& job) {
    ::kill(job.pid(), SIGCONT);
    ASSERT_TRUE(job.sync());
    EXPECT_TRUE(eventually([&] { return records('E') == 1; })) << "its epoch was not opened again";
    job.transfer(1 + account_count).sync();
    EXPECT_EQ(job.told(1 + account_count), Told::committed) << job.out();
  }
};

TEST_P(SilentOwner, IsLeftAloneWhileItsProcessRuns) {
  Job job{config_file()};
  job.open().sync();
  Trap& commit = db().proxy().hold(messages().commit_one_phase);
  job.transfer(1);
  ASSERT_TRUE(commit.wait_for_hits());
  std::this_thread::sleep_for(2 * config().owner_timeout);
  EXPECT_TRUE(exited(xatm({"recover"}), 0, "finished 0"));
  commit.release();
  job.sync();
  EXPECT_EQ(job.told(1), Told::committed) << job.out();
}

TEST_P(SilentOwner, CannotCommitWhatRecoveryHasRolledBack) {
  Job job{config_file()};
  Trap& commit = pause_at_decision(job, Moment::before);
  recover_until_settled();
  commit.release();
  wake_and_expect_it_to_go_on(job);
  EXPECT_EQ(fate(1), Fate::absent);
  EXPECT_NE(job.told(1), Told::committed) << job.out();
}

TEST_P(SilentOwner, DoesNotTakeAForgottenCommitForARollback) {
  Job job{config_file()};
  Trap& reply = pause_at_decision(job, Moment::after);
  recover_until_settled();
  EXPECT_EQ(fate(1), Fate::committed);
  // What recovery does itself, at the latest once MariaDB has restarted.
  db().sql().run("DELETE FROM xatm_log WHERE record_key LIKE 'D%'");
  reply.release(Effect::cut);
  wake_and_expect_it_to_go_on(job);
  EXPECT_EQ(job.told(1), Told::in_doubt) << job.out();
}

TEST_P(SilentOwner, WhoseSessionCannotBeEndedIsWaitedForAndMayStillCommit) {
  config().finish_timeout = 100ms;
  const std::string id = leave_in_doubt(Stage::decided).front();
  // An administrator's open transaction stands in for the owner's.
  back_up_log();
  db().sql().run("DELETE FROM xatm_log WHERE record_key LIKE 'D%'");
  const auto owner = db().connect();
  owner->run(pick("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; ", "") +
             "BEGIN; INSERT INTO xatm_log SELECT * FROM backup WHERE record_key LIKE 'D%'");
  EXPECT_TRUE(exited(xatm({"recover"}), 3, "may yet commit"));
  EXPECT_TRUE(exited(xatm({"resolve", id, "--rollback"}), 4, "may yet commit"));
  EXPECT_TRUE(exited(xatm({"status", "--json"}), 3, "undecided"));
  EXPECT_EQ(prepared().size(), 1U);

  // It commits after recovery has read the decisions, and before it asks.
  other().proxy().set(
      {.text = other_messages().scan, .nth = 2, .action = [&] { owner->run("COMMIT"); }});
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_EQ(fate(1), Fate::committed);
}

INSTANTIATE_TEST_SUITE_P(On, SilentOwner, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
