#include "release/sample.hpp"
#include "release/sample_job.hpp"
#include "support/changed_setting.hpp"
#include "support/others.hpp"

namespace xatm::test {
namespace {

struct LogSampleCase {
  const char* name;
  const char* sample;
  std::size_t prepared;
  Bag more{};  ///< Effects that only this sample has.
};

class LogSample : public testing::TestWithParam<LogSampleCase> {
 protected:
  void expect_effects(Bag expected) {
    expected.insert(GetParam().more.begin(), GetParam().more.end());
    EXPECT_EQ(sample.effects("orders"), expected);
    expected.insert({"acknowledged", "escaped"});
    EXPECT_EQ(sample.effects("ledger"), expected);
    EXPECT_EQ(sample.in_doubt(), Strings{});
  }

  void expect_history() {
    const auto status = sample.json({"status"}, 4);
    EXPECT_EQ(status.at("refusals"), boost::json::array{});
    EXPECT_EQ(status.at("incidents").as_array().size(), 1U);
    EXPECT_EQ(status.at_pointer("/incidents/0/kind"), "escaped");
    EXPECT_EQ(status.at_pointer("/incidents/0/label"), "escaped");
    EXPECT_EQ(status.at_pointer("/runs/0/name"), "import");
    EXPECT_EQ(status.at_pointer("/runs/0/done"), 2);
    EXPECT_EQ(status.at_pointer("/runs/0/total"), 3);
    const auto audit = sample.json({"audit"}, 0);
    EXPECT_EQ(audit.at_pointer("/entries/0/action"), "acknowledge");
    EXPECT_EQ(audit.at_pointer("/entries/0/reason"), "put right by hand");
  }

  Sample sample{GetParam().sample};
};

TEST_P(LogSample, IsRecoveredAndTheJobGoesOnWhereItStopped) {
  ASSERT_EQ(sample.in_doubt().size(), GetParam().prepared);
  expect_history();

  Manager manager{sample.config()};
  expect_effects({"done", "long key", "item 1", "item 2", "decided"});

  for (const std::string& key : Strings{"done", sample_job::long_key(), "decided", "undecided"}) {
    const Receipt receipt = manager.run(
        {.once = key}, [](Transaction& tx) { sample_job::add_everywhere(tx, "rerun"); });
    EXPECT_EQ(receipt.already_done, key != "undecided") << key;
  }
  EXPECT_EQ(manager.run_batch(sample_job::import()).already_done, 2U);
  expect_effects({"done", "long key", "item 1", "item 2", "decided", "rerun", "item 3"});
}

TEST_P(LogSample, IsRecoveredOnServersWhoseTimeZoneRefusesNewWork) {
  const ChangedSetting mysql{Server::mysql, "time_zone", "'+09:00'"};
  const ChangedSetting postgres{Server::postgres, "TimeZone", "'Asia/Tokyo'"};
  expect_history();
  EXPECT_TRUE(contains(error_from([&] { Manager{sample.config()}; }).remedy(), "time_zone"));
  expect_effects({"done", "long key", "item 1", "item 2", "decided"});
}

INSTANTIATE_TEST_SUITE_P(Version1, LogSample,
                         testing::Values(LogSampleCase{"Local", "log-1", 7, {"half committed"}},
                                         LogSampleCase{"InMysql", "log-in-mysql-1", 3},
                                         LogSampleCase{"InPostgres", "log-in-postgres-1", 3}),
                         row_name);

void expect_refused_untouched(Sample& sample) {
  const Strings before = sample.in_doubt();
  EXPECT_EQ(error_from([&] { Manager{sample.config()}; }).code(), Errc::newer_format);
  EXPECT_TRUE(exited(sample.xatm({"recover"}), 4, "later release"));
  EXPECT_EQ(sample.in_doubt(), before);
}

TEST(LaterFormat, OfTheLogIsRefused) {
  Sample sample{"log-1", [](LogDump& log) { log.at("!").at(crc_size) = 2; }};
  expect_refused_untouched(sample);
}

TEST(LaterFormat, OfAnAnchorIsRefused) {
  Sample sample{"log-1"};
  for (const char* resource : sample_resources) {
    sample.database(resource).sql().run("UPDATE xatm_anchor SET format = 2");
    expect_refused_untouched(sample);
    sample.database(resource).sql().run("UPDATE xatm_anchor SET format = 1");
  }
}

TEST(LaterFormat, OfAnXidIsRefused) {
  Sample sample{"log-1"};
  const auto mysql = sample.orders().connect();
  mysql->run(
      "XA START 'xatm3:sample:x'; INSERT INTO effect VALUES ('later'); XA END 'xatm3:sample:x';"
      "XA PREPARE 'xatm3:sample:x'");
  EXPECT_NO_THROW(expect_refused_untouched(sample));
  mysql->run("XA ROLLBACK 'xatm3:sample:x'");

  sample.ledger().sql().run("BEGIN; PREPARE TRANSACTION 'xatm3:sample:x'");
  EXPECT_NO_THROW(expect_refused_untouched(sample));
  sample.ledger().sql().run("ROLLBACK PREPARED 'xatm3:sample:x'");
}

TEST(SwitchSample, ItsBranchesFollowTheLog) {
  Sample sample{"switch-1"};
  const Queue queue{sample};
  for (const Strings& xid : frozen_lines("samples/switch-1/switch.txt")) {
    sample.write_file("queue/" + xid.at(0) + ".listed", "");
  }
  ASSERT_EQ(queue.listed().size(), 2U);
  EXPECT_TRUE(exited(sample.xatm({"recover"}), 0));
  EXPECT_EQ(queue.listed(), Strings{});
  EXPECT_TRUE(queue.has_committed("xatm1:sample:xsgqkv6l:1:1"));
  EXPECT_FALSE(queue.has_committed("xatm1:sample:xsgqkv6l:1:2"));
}

}  // namespace
}  // namespace xatm::test
