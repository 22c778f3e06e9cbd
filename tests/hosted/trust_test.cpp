// A commit point that has lost commits must not be taken to mean "aborted".

#include "fixture.hpp"

namespace xatm::test {
namespace {

class HostedTrust : public Hosted {
 protected:
  void expect_refused_until_resolved(const std::string& id, std::string_view finding) {
    EXPECT_TRUE(exited(xatm({"recover"}), 4, finding));
    EXPECT_EQ(error_from([&] { manager(); }).code(), Errc::wrong_log);
    ASSERT_EQ(prepared().size(), 1U);
    EXPECT_TRUE(exited(xatm({"resolve", id, "--commit", "--yes"}), 0));
    EXPECT_TRUE(exited(xatm({"adopt", "--yes"}), 0));
    EXPECT_EQ(fate(1), Fate::committed);
    EXPECT_TRUE(exited(xatm({"audit"}), 0, id));
    expect_transfer_commits(2);
  }
};

TEST_P(HostedTrust, ARestoredLogIsRefused) {
  first_run();
  back_up_log();
  const std::string id = leave_in_doubt(Stage::decided).front();
  restore_log();
  expect_refused_until_resolved(id, "older log");
}

TEST_P(HostedTrust, ADroppedLogIsRefused) {
  const std::string id = leave_in_doubt(Stage::decided).front();
  db().sql().run("DROP TABLE xatm_log");
  expect_refused_until_resolved(id, "missing log");
}

TEST_P(HostedTrust, ARunningJobThatMissesItsWritesMarksTheLogForEveryone) {
  config().recovery_interval = 1h;  // so that no anchor hears of them
  manager();
  ASSERT_TRUE(eventually([&] { return xatm({"status"}).status == 0; }));
  back_up_log();
  expect_transfer_commits(1);
  ASSERT_TRUE(eventually([&] { return records('D') == 0; }));
  restore_log();
  EXPECT_TRUE(eventually([&] { return exited(xatm({"status"}), 4, "as a running job had made"); }));
}

TEST_P(HostedTrust, AnOwnerNeverRollsBackWhatItHasCalledCommitted) {
  config().finish_timeout = 50ms;
  Trap& commits = other().proxy().on_every(other_messages().commit, Effect::refuse);
  const Receipt receipt = run_transfer(1);
  ASSERT_EQ(receipt.pending.size(), 1U);
  db().sql().run("DELETE FROM xatm_log WHERE record_key LIKE 'D%'");
  EXPECT_TRUE(eventually([&] { return exited(xatm({"status"}), 4, "older log"); }));
  commits.release();
  close_manager();
  expect_refused_until_resolved(receipt.id, "older log");
}

TEST_P(HostedTrust, ALaterFormatIsRefused) {
  first_run();
  db().sql().run(fmt::format("UPDATE xatm_log SET record = {} WHERE record_key = '!'",
                             pick("X'02'", "'\\x02'")));
  EXPECT_EQ(error_from([&] { manager(); }).code(), Errc::newer_format);
}

INSTANTIATE_TEST_SUITE_P(On, HostedTrust, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
