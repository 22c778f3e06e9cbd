// Jobs append to lists and read them in three databases, and the history is searched for cycles.
//
//   XATM_CYCLES_COMMITS  how many to make at serializable; a run of 5,000 or more awaits autovacuum
//   XATM_CYCLES_SEED     for the work and the kills
//   XATM_TEST_LOG        mysql or postgres, to keep the log there

#include "cycles/footprint.hpp"
#include "cycles/trial.hpp"
#include "support/checks.hpp"
#include "support/setting.hpp"

namespace xatm::test::cycles {
namespace {

TEST(Cycles, NoneAtSerializableThoughJobsAndServersAreKilled) {
  const int commits = setting("XATM_CYCLES_COMMITS", 500);
  const int seed = setting("XATM_CYCLES_SEED", 1);
  const int rounds = std::max(4, commits / 1000);
  const int rounds_per_server_kill = std::max(2, rounds / 10);
  fmt::print("seed {}, {} kills of jobs, {} of servers\n", seed, rounds,
             rounds / rounds_per_server_kill);

  Trial trial{Isolation::serializable, commits, seed};
  Footprint footprint{trial.ledger()};
  for (int round = 1; round <= rounds; ++round) {
    const std::int64_t due = std::int64_t{commits} * round / (rounds + 1);
    trial.await_commits(due);
    footprint.sample(due);
    trial.replace_a_job();
    if (round % rounds_per_server_kill == 0) {
      trial.await_commits(due + commits / (rounds + 1) / 2);
      const bool odd = round / rounds_per_server_kill % 2 == 1;
      ServerControl{odd ? Server::postgres : Server::mysql}.kill();  // and it starts again
    }
  }
  trial.await_idle();
  footprint.sample(commits);
  footprint.expect_nothing_held();
  if (commits >= 5000) {
    footprint.expect_vacuumed();
  }

  Findings findings = trial.judge();
  EXPECT_EQ(findings.cycles, Strings{});
  EXPECT_GE(findings.counts["committed"], commits);
  EXPECT_LT(findings.counts["exclusive_fallbacks"], commits / 5) << "too little ran in parallel";
  for (const char* kind : {"ww edges", "wr edges", "rw edges"}) {
    EXPECT_GT(findings.counts[kind], commits / 2) << "too few " << kind;
  }
}

struct Level {
  const char* name;
  Isolation isolation;
};

class WeakerLevel : public testing::TestWithParam<Level> {};

TEST_P(WeakerLevel, HasCycles) {
  const int seed = setting("XATM_CYCLES_SEED", 1);
  for (int round = 0; round < 30 && !HasFailure(); ++round) {
    fmt::print("seed {}\n", seed + round);
    Trial trial{GetParam().isolation, 300, seed + round};
    trial.await_idle();
    if (const Findings findings = trial.judge(); !findings.cycles.empty()) {
      fmt::print("such as {:.300}\n", findings.cycles.front());
      return;
    }
  }
  FAIL() << "no cycle was found";
}

INSTANTIATE_TEST_SUITE_P(Cycles, WeakerLevel,
                         testing::Values(Level{"ReadCommitted", Isolation::read_committed},
                                         Level{"RepeatableRead", Isolation::repeatable_read},
                                         Level{"ServersOwnSerializable",
                                               Isolation::server_default}),
                         row_name);

}  // namespace
}  // namespace xatm::test::cycles
