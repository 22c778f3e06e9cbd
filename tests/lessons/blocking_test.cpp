// The crashes of the lesson on blocking: each must strike where it says, and be recovered.

#include <gtest/gtest.h>

#include <map>

#include "lessons/blocking/episode.hpp"
#include "lessons/blocking/victim.hpp"

namespace xatm::bench::blocking {
namespace {

struct Aftermath {
  std::size_t locked_databases;
  std::int64_t missing_cents;
  Fate fate;
};

class KilledCoordinator : public testing::TestWithParam<Crash> {};

TEST_P(KilledCoordinator, LeavesWhatItsPatternMustUntilTheJobRestarts) {
  const std::int64_t all = doomed_transfer.cents;
  const std::map<std::string_view, Aftermath> aftermaths{
      {"local", {0, all, Fate::money_lost}},   {"xa_unprepared", {0, 0, Fate::undone}},
      {"xa_decided", {2, 0, Fate::completed}}, {"xa_half_committed", {1, all, Fate::completed}},
      {"saga", {0, all, Fate::completed}},     {"tcc", {0, all, Fate::undone}},
      {"undo", {1, all, Fate::undone}},        {"outbox", {0, all, Fate::completed}},
      {"half", {0, all, Fate::completed}},
  };
  const Aftermath& expected = aftermaths.at(GetParam().key);
  const Servers servers;
  Bank bank{servers, {.accounts = 1}};  // so that a bystander comes to the row at once

  const Episode episode = stage_crash(
      GetParam(), {.outage = Milliseconds{600}, .sessions_per_database = 1}, servers, bank);

  EXPECT_EQ(episode.blocked_at(episode.restarted), expected.locked_databases);
  EXPECT_EQ(episode.missing_cents_at(episode.restarted), expected.missing_cents);
  EXPECT_EQ(episode.fate, expected.fate);
  EXPECT_EQ(episode.blocked_at(episode.recovered), 0U);
  EXPECT_EQ(episode.audits.back().missing_cents, expected.fate == Fate::money_lost ? all : 0);
}

INSTANTIATE_TEST_SUITE_P(Lessons, KilledCoordinator, testing::ValuesIn(crashes),
                         [](const auto& row) { return std::string{row.param.key}; });

TEST(Victim, OneThatFailsOrSurvivesIsNotTakenForKilled) {
  const auto failure_of = [](const std::function<void(const Victim::AwaitCue&)>& life) {
    try {
      Victim{life}.cue_and_await_death();
    } catch (const std::runtime_error& error) {
      return std::string{error.what()};
    }
    return std::string{};
  };
  EXPECT_TRUE(failure_of([](const auto&) {
                throw std::runtime_error{"no server"};
              }).ends_with("failed: no server"));
  EXPECT_TRUE(failure_of([](const auto& await_cue) {
                await_cue();
              }).ends_with("failed: it never came to the moment of its crash"));
}

TEST(Audits, AWrongStretchLastsUntilTheNextRightAuditOrTheLast) {
  const auto at = [](int ms) { return Instant{std::chrono::milliseconds{ms}}; };
  const Durations stretches = wrong_stretches(
      {{at(0), 0}, {at(1), 5}, {at(2), -5}, {at(4), 0}, {at(5), 0}, {at(6), 1}, {at(13), 1}});
  EXPECT_EQ(stretches.size(), 2U);
  EXPECT_DOUBLE_EQ(stretches.mean_ms(), 5);
  EXPECT_DOUBLE_EQ(stretches.quantile_ms(1), 7);
  EXPECT_EQ(wrong_stretches({{at(0), 0}}).size(), 0U);
}

}  // namespace
}  // namespace xatm::bench::blocking
