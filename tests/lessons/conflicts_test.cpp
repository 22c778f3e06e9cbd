// The workloads of the lessons on conflicts: each must bring about the conflict that it teaches.

#include <gtest/gtest.h>

#include "contestants/contestant.hpp"
#include "lessons/deadlock/arena.hpp"
#include "lessons/long_job/job.hpp"

namespace xatm::bench {
namespace {

class Errands : public testing::TestWithParam<Pattern> {};

TEST_P(Errands, MakeEveryTransferOnceWhicheverLegComesFirst) {
  const Servers servers;
  Bank bank{servers, {.accounts = 4}};
  ErrandRunner runner{GetParam(), bank, bank.config(), {1, 2}};

  EXPECT_EQ(runner.run({{{0, 1, 30}, {2, 3, 500}}, FirstLeg::debit}), 0U);
  EXPECT_EQ(runner.run({{{0, 3, 7}}, FirstLeg::credit}), 0U);

  const std::string changes = "SELECT cents - " + std::to_string(opening_cents) + " FROM " +
                              bank.accounts_table() + " ORDER BY id";
  EXPECT_EQ(Session{bank.direct().mysql}.column(changes), (Strings{"-37", "0", "-500", "0"}));
  EXPECT_EQ(Session{bank.direct().postgres}.column(changes), (Strings{"0", "30", "0", "507"}));
  bank.check_invariant();
}

INSTANTIATE_TEST_SUITE_P(Lessons, Errands,
                         testing::Values(Pattern::local, Pattern::xa, Pattern::saga, Pattern::tcc,
                                         Pattern::undo),
                         [](const auto& row) { return std::string{report::name(row.param)}; });

std::map<std::string, double> pair_under(const deadlock::Approach& approach, int timeout_seconds) {
  const Servers servers;
  deadlock::Arena arena{servers, approach, std::chrono::seconds{timeout_seconds}, 1};
  return arena.take_turn(Milliseconds{500}).counters;
}

TEST(OppositeOrders, WaitOutTheTimeoutWhenTheyAreTwoJobs) {
  const auto pair = pair_under(deadlock::timeouts, 2);
  EXPECT_GE(pair.at("restarts"), 1);
  EXPECT_GE(pair.at("first_ms"), 2000);
}

TEST(OppositeOrders, AreDetectedWithinOneJob) {
  const auto pair = pair_under(deadlock::detection, 20);
  EXPECT_GE(pair.at("restarts"), 1);
  EXPECT_LT(pair.at("both_ms"), 20'000);
}

TEST(OppositeOrders, AreWhatCausesTheRestart) {
  EXPECT_EQ(pair_under(deadlock::fixed_order, 20).at("restarts"), 0);
}

TEST(LongJob, KeepsABystanderWaitingUnderXa) {
  const Servers servers;
  const long_job::Shape shape{.steps = 2, .think = Milliseconds{400}, .chunk = 2};
  long_job::Workplace workplace{servers, Pattern::xa, {shape}};

  const auto turn = workplace.take_turn(shape, 100).counters;

  EXPECT_GE(turn.at("job_ms"), 800);
  EXPECT_GE(turn.at("effect_p99_ms"), 250) << "the first row is locked while the job thinks";
}

}  // namespace
}  // namespace xatm::bench
