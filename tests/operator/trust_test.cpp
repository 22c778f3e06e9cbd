// Which logs and databases are trusted, and how `xatm adopt` changes that.

#include "operator/fixture.hpp"
#include "operator/mix_ups.hpp"
#include "support/job.hpp"

namespace xatm::test {
namespace {

class MixedUp : public OperatorTest, public testing::WithParamInterface<MixUp> {
 protected:
  MixedUp() { take_backups(*this); }

  void expect_refused_everywhere() {
    const MixUp& mix_up = GetParam();
    const Error error = error_from([&] { manager(); });
    EXPECT_TRUE(caused_by(error, mix_up.code, mix_up.diagnosis));
    for (const Arguments& arguments : {Arguments{"exec", "--on", "orders", add_to_journal(2)},
                                       {"recover"},
                                       {"recover", "--dry-run"},
                                       {"status"}}) {
      EXPECT_TRUE(printed(xatm(arguments), 4,
                          {mix_up.diagnosis, "expected ", "but found ", error.remedy()}))
          << arguments.front();
    }
    EXPECT_TRUE(printed(xatm({"check"}), 4, {mix_up.diagnosis, "to do"}));
    EXPECT_EQ(status(4)["/refusals/0/code"], to_string(mix_up.code));
  }
};

TEST_P(MixedUp, IsRefusedUntilItIsPutRight) {
  crash_at(GetParam().stage);
  ASSERT_EQ(prepared().size(), 1U);
  const Strings branch = prepared();

  Undo mix_up{GetParam().cause(*this)};
  const Strings mixed_up = databases();
  const bool had_log = exists(config().log);
  expect_refused_everywhere();
  EXPECT_EQ(databases(), mixed_up);
  EXPECT_EQ(exists(config().log), had_log);

  mix_up.now();
  EXPECT_EQ(prepared(), branch);
  expect_recovery_commits();
}

TEST_P(MixedUp, IsAdoptedOnlyWithConsentAndWhereThatCanMendIt) {
  expect_transfer_commits(1);
  close_manager();
  await_no_sessions();
  Undo mix_up{GetParam().cause(*this)};
  const Strings before = databases();
  const bool mendable = GetParam().adoption != MixUp::Adoption::refused;

  EXPECT_TRUE(printed(xatm(mendable ? Arguments{"adopt"} : Arguments{"adopt", "--yes"}), 4,
                      {GetParam().diagnosis, mendable ? "--yes" : "to do"}));
  EXPECT_EQ(databases(), before);
  EXPECT_EQ(status(4)["/state"], "needs_person");
  if (!mendable) {
    return;
  }

  ASSERT_TRUE(exited(xatm({"adopt", "--yes", "--reason", "ticket 7"}), 0, "adopted"));
  EXPECT_EQ(status(0)["/state"], "clean");
  EXPECT_EQ(audit().each("/entries", "reason"), Strings{"ticket 7"});
  EXPECT_TRUE(contains(audit()["/entries/0/detail"], GetParam().diagnosis));
  Strings resources;
  for (const auto& resource : config().resources) {
    resources.push_back(resource.first);
  }
  EXPECT_EQ(run_transfer(2, resources).pending, Strings{});
  EXPECT_NE(fate(2), Fate::absent);
  close_manager();

  mix_up.now();
  if (GetParam().adoption == MixUp::Adoption::replaces) {
    EXPECT_TRUE(exited(xatm({"recover"}), 4, "but found"));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, MixedUp, testing::ValuesIn(mix_ups()), row_name);

class Adopt : public OperatorTest {
 protected:
  void move_to_a_copy_of_the_log() {
    std::filesystem::copy(config().log, directory() / "copy");
    config().log = directory() / "copy";
  }

  /// Kills `xatm adopt` when it has written the log, and is about to send `text` to `database`.
  void crash_adopting(Database& database, const std::string& text) {
    Trap& trap = database.proxy().hold(text);
    Child adopting{command({"adopt", "--yes"})};
    ASSERT_TRUE(trap.wait_for_hits()) << adopting.finish();
    adopting.kill();
    trap.release(Effect::cut);
  }

  void expect_second_adoption_mends() {
    EXPECT_TRUE(exited(xatm({"recover"}), 4, "but found"));
    EXPECT_TRUE(exited(xatm({"adopt", "--yes"}), 0, "adopted"));
    EXPECT_EQ(status(0)["/state"], "clean");
  }
};

TEST_F(Adopt, DoesNothingWhenNothingIsWrong) {
  first_run();
  const Strings before = databases();
  EXPECT_TRUE(exited(xatm({"adopt", "--yes"}), 0, "nothing to adopt"));
  EXPECT_EQ(databases(), before);
  EXPECT_EQ(audit()["/entries"], "[]");
}

TEST_F(Adopt, OfAMovedLogCommitsWhatItDecided) {
  const std::string id = crash_at(Stage::orders_committed).front();
  move_to_a_copy_of_the_log();
  EXPECT_TRUE(exited(xatm({"adopt", "--yes"}), 0, id + " is decided"));
  expect_recovery_commits();
}

TEST_F(Adopt, OfAMovedLogRollsBackWhatItDidNotDecide) {
  crash_at(Stage::undecided);
  move_to_a_copy_of_the_log();
  EXPECT_TRUE(exited(xatm({"adopt", "--yes"}), 0, "will be rolled back"));
  EXPECT_EQ(fate(1), Fate::absent);
  EXPECT_EQ(status(0)["/state"], "clean");
}

TEST_F(Adopt, IsRefusedWhileTheJobRunsOnTheOriginal) {
  Job job{config_file()};
  ASSERT_TRUE(job.open().transfer(1).sync());
  move_to_a_copy_of_the_log();
  EXPECT_TRUE(exited(xatm({"adopt", "--yes"}), 4, "still running"));
  ASSERT_TRUE(job.transfer(2).sync());
  EXPECT_EQ(fate(2), Fate::committed);
}

TEST_F(Adopt, NeedsEveryResourceAndEveryBranchDecided) {
  const std::string id = crash_at(Stage::orders_committed).front();
  const auto put_back = mislay_log();
  EXPECT_TRUE(printed(xatm({"adopt", "--yes"}), 4, {"must be decided first", id}));
  ledger().proxy().disconnect();
  EXPECT_TRUE(exited(xatm({"adopt", "--yes"}), 4, "needs every resource"));
  ledger().proxy().reconnect();
  EXPECT_FALSE(exists(log_file(*this)));
  put_back();
  expect_recovery_commits();
}

TEST_F(Adopt, OfAReplacedDatabaseSaysWhichCommitsItMayLack) {
  const std::string id = crash_at(Stage::orders_committed).front();
  const Config right = config();
  config().resources.erase("ledger");
  EXPECT_TRUE(exited(xatm({"adopt"}), 4, id + " committed, but may never have reached"));
  config() = right;
  expect_recovery_commits();
}

TEST_F(Adopt, KilledBeforeTheFirstAnchorCanBeRepeated) {
  crash_at(Stage::decided);
  move_to_a_copy_of_the_log();
  crash_adopting(ledger(), "SET log_id");
  expect_second_adoption_mends();
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Adopt, KilledBetweenTwoAnchorsCanBeRepeated) {
  crash_at(Stage::undecided);
  move_to_a_copy_of_the_log();
  crash_adopting(orders(), "SET log_id");
  expect_second_adoption_mends();
  EXPECT_EQ(fate(1), Fate::absent);
  expect_transfer_commits(2);
}

TEST_F(Adopt, KilledBeforeANewDatabasesAnchorCanBeRepeated) {
  first_run();
  Database& spare = add_resource("spare", Server::postgres);
  config().resources.erase("ledger");
  crash_adopting(spare, "INSERT INTO xatm_anchor");
  expect_second_adoption_mends();
  run_transfer(1, {"orders", "spare"});
  EXPECT_EQ(fate(1, {"orders", "spare"}), Fate::committed);
}

struct Edit {
  const char* name;
  void (*apply)(Rig&);
};

class Edited : public OperatorTest, public testing::WithParamInterface<Edit> {};

TEST_P(Edited, BetweenCrashAndRecoveryStrandsNothing) {
  crash_at(Stage::decided);
  GetParam().apply(*this);
  EXPECT_EQ(status(3).each("/transactions/0/branches", "state"), Strings(2, "prepared"));
  expect_recovery_commits();
}

void rename_resources(Rig& rig) {
  auto& resources = rig.config().resources;
  resources = {{"shop", resources["orders"]}, {"books", resources["ledger"]}};
}

void exchange_names(Rig& rig) {
  std::swap(rig.config().resources["orders"], rig.config().resources["ledger"]);
}

void change_urls(Rig& rig) {
  rig.config().resources["orders"].url = rig.orders().direct_url("ssl_mode=required");
  rig.config().resources["ledger"].url = rig.ledger().direct_url("sslmode=require");
}

void add_resources(Rig& rig) {
  rig.add_resource("archive", Server::mysql);
  rig.add_resource("reports", Server::postgres);
}

void change_settings(Rig& rig) {
  Config& config = rig.config();
  config.pool_size = config.max_attempts = config.log_max_mib = 1;
  for (auto* duration :
       {&config.connect_timeout, &config.pool_timeout, &config.lock_timeout, &config.reply_timeout,
        &config.finish_timeout, &config.recovery_interval}) {
    *duration *= 2;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Edited,
                         testing::Values(Edit{"Names", rename_resources},
                                         Edit{"ExchangedNames", exchange_names},
                                         Edit{"Urls", change_urls},
                                         Edit{"MoreResources", add_resources},
                                         Edit{"Settings", change_settings}),
                         row_name);

using BinaryLog = OperatorTest;

TEST_F(BinaryLog, AServerKilledDuringCommitsConverges) {
  const Arguments options{"--log-bin=binlog", "--binlog-format=ROW"};
  constexpr int transfers = 16;
  ServerControl mysql{Server::mysql};
  mysql.start(options);
  ASSERT_EQ(orders().sql().number("SELECT @@log_bin"), 1);

  Job job{config_file()};
  ASSERT_TRUE(job.open().sync());
  const Trap& crash = orders().proxy().set(
      {.text = "XA COMMIT", .effect = Effect::cut, .nth = transfers / 2, .action = [&] {
         mysql.kill();
       }});
  for (int number = 1; number <= transfers; ++number) {
    job.transfer_in_background(number);
  }
  ASSERT_TRUE(crash.wait_for_hits());
  job.kill();
  mysql.start(options);
  ASSERT_NE(prepared(Server::mysql), Strings{});

  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  int committed = 0;
  for (int number = 1; number <= transfers; ++number) {
    EXPECT_NE(fate(number), Fate::split) << number;
    committed += fate(number) == Fate::committed ? 1 : 0;
  }
  EXPECT_GE(committed, transfers / 2);

  EXPECT_FALSE(contains(xatm({"check"}).out, "binlog"));
  orders().sql().run("SET GLOBAL binlog_format = STATEMENT");
  EXPECT_TRUE(printed(xatm({"check"}), 2, {"set binlog_format to ROW"}));
  orders().sql().run("SET GLOBAL binlog_format = ROW");
  orders().sql().run("SET GLOBAL sync_binlog = 0");
  if (orders().is_oracle_mysql()) {  // It could lose a commit, and so is refused.
    EXPECT_TRUE(printed(xatm({"check"}), 2, {"set sync_binlog to 1"}));
  } else {
    EXPECT_TRUE(printed(xatm({"check"}), 0, {"set sync_binlog to 1"}));
  }
}

}  // namespace
}  // namespace xatm::test
