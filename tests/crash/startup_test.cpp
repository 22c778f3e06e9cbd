// Crashes while a Manager starts: during a first run, and during recovery itself.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <list>

#include "mishap.hpp"
#include "support/checks.hpp"

namespace xatm::test {
namespace {

struct SweepRow {
  std::string name;
  std::optional<Stage> left{};  ///< The transfer to be recovered; none for a first run.
  std::optional<Strike> strike{};
  std::string text{};
  LogFault log_fault{};  ///< Used when there is no strike.
};

void add_message_rows(std::vector<SweepRow>& rows, const Strike& strike) {
  const Messages& messages = messages_to(strike.server);
  const auto add = [&](std::string_view prefix, std::optional<Stage> left, const char* message,
                       const char* text) {
    rows.push_back({fmt::format("{}{}", prefix, strike.name(message)), left, strike, text});
  };
  if (strike.server != default_commit_point()) {
    add("Recovery", Stage::undecided, "Rollback", messages.roll_back_prepared);
    add("Recovery", Stage::decided, "Commit", messages.commit);
  } else if (strike.mishap != Mishap::server_killed) {
    add("FirstRun", std::nullopt, "WriteLog", "INSERT INTO xatm_log");
    add("Recovery", Stage::undecided, "WriteLogOrAsk", "INSERT INTO xatm_log");
  }
  if (strike.mishap != Mishap::server_killed) {
    add("Recovery", Stage::decided, "Scan", messages.scan);
    add("FirstRun", std::nullopt, "CreateTable", "CREATE TABLE IF NOT EXISTS");
    add("FirstRun", std::nullopt, "PlantAnchor", "INSERT INTO xatm_anchor");
    add("FirstRun", std::nullopt, "RaiseAnchor", "UPDATE xatm_anchor");
  }
}

std::vector<SweepRow> sweep_rows() {
  std::vector<SweepRow> rows;
  for (const Strike& strike :
       every_strike({Mishap::job_killed, Mishap::server_killed, Mishap::link_cut})) {
    add_message_rows(rows, strike);
  }
  if (default_commit_point()) {
    return rows;
  }
  for (const auto& [moment, when] : {std::pair{Moment::before, "JobKilledBeforeLogWrite"},
                                     {Moment::after, "JobKilledAfterLogWrite"}}) {
    rows.push_back({.name = fmt::format("FirstRun{}", when), .log_fault = {LogCall::any, moment}});
    for (const auto& [stage, left] :
         {std::pair{Stage::undecided, "Undecided"}, {Stage::orders_committed, "HalfCommitted"}}) {
      rows.push_back({.name = fmt::format("Recovery{}{}", left, when),
                      .left = stage,
                      .log_fault = {LogCall::meta_write, moment}});
    }
  }
  rows.push_back(
      {.name = "FirstRunDiskFull", .log_fault = {LogCall::any, Moment::before, Harm::disk_full}});
  return rows;
}

/// Starts and ends a Manager with the row's fault at its nth occurrence, then checks that the next
/// job puts everything right. Returns false if there was no nth occurrence.
bool crash_at(const SweepRow& row, int nth) {
  SCOPED_TRACE(fmt::format("occurrence {}", nth));
  Scene scene;
  if (row.left) {
    scene.leave_in_doubt(*row.left);
  }
  Trap* trap = row.strike ? &scene.arm(*row.strike, row.text, nth) : nullptr;
  if (trap == nullptr) {
    LogFault fault = row.log_fault;
    fault.nth = nth;
    scene.job().inject(fault);
  }
  const Finished end = scene.job().open().finish();
  EXPECT_EQ(end.err, "");
  // A trap counts its hit only once its action is over, which may be after the job has died.
  const bool reached =
      trap == nullptr ? scene.job().log_fault_reached()
                      : (end.status == killed_status ? trap->wait_for_hits() : trap->hits() > 0);
  if (!reached) {
    EXPECT_TRUE(exited(end, 0));
    return false;
  }
  if (row.strike) {
    scene.repair(*row.strike);
  }

  Job next{scene.config_file()};
  EXPECT_TRUE(exited(next.open().transfer(2).finish(), 0, "told 2 committed")) << end;
  EXPECT_EQ(scene.settled_fate(1), row.left.value_or(Stage::undecided) == Stage::undecided
                                       ? Fate::absent
                                       : Fate::committed);
  EXPECT_EQ(scene.fate(2), Fate::committed);
  EXPECT_TRUE(exited(scene.xatm({"recover"}), 0));
  return true;
}

class StartupCrash : public testing::TestWithParam<SweepRow> {};

TEST_P(StartupCrash, AtEachOccurrenceLeavesNothingForAPerson) {
  int nth = 1;
  while (crash_at(GetParam(), nth) && !HasFailure()) {
    ++nth;
  }
  EXPECT_GT(nth, 1) << "the first occurrence failed, or was never reached";
}

INSTANTIATE_TEST_SUITE_P(Table, StartupCrash, testing::ValuesIn(sweep_rows()), row_name);

class FenceCrash : public testing::TestWithParam<Strike>, protected Scene {};

// A dead job's PREPARE is still on its way. Unless recovery ends that session, it lands after the
// scan, and stays prepared. The first recovery is killed at the fence, and the second completes it.
TEST_P(FenceCrash, StillStopsAPrepareThatArrivesLate) {
  Database& struck = database(GetParam().server);
  const Messages& messages = messages_to(struck.server());
  Trap& prepare = struck.proxy().hold(messages.prepare);
  Job owner{config_file()};
  owner.open().transfer(1);
  ASSERT_TRUE(prepare.wait_for_hits()) << owner.out();
  owner.kill();

  const Trap& fence = arm(GetParam(), messages.kill);
  job().open();
  ASSERT_TRUE(fence.wait_for_hits()) << job().out();
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_TRUE(eventually([&] { return struck.sessions().empty(); }));
  prepare.release();
  EXPECT_EQ(settled_fate(1), Fate::absent);
}

INSTANTIATE_TEST_SUITE_P(Table, FenceCrash, testing::ValuesIn(every_strike({Mishap::job_killed})),
                         [](const auto& test) { return test.param.name("Fence"); });

TEST(RacingFirstRuns, AllStartAndShareOneLog) {
  constexpr int racers = 6;
  for (int round = 0; round < 3; ++round) {
    Rig rig;
    std::list<Job> jobs;
    for (int started = 0; started < racers; ++started) {
      jobs.emplace_back(rig.config_file()).sync();
    }
    int number = 0;
    for (Job& job : jobs) {
      job.open().transfer(++number);
    }
    number = 0;
    for (Job& job : jobs) {
      EXPECT_TRUE(exited(job.finish(), 0, fmt::format("told {} committed", ++number)));
      EXPECT_EQ(rig.fate(number), Fate::committed);
    }
    const std::string anchor = "SELECT log_id FROM xatm_anchor";
    EXPECT_EQ(rig.orders().sql().text(anchor), rig.ledger().sql().text(anchor));
  }
}

}  // namespace
}  // namespace xatm::test
