// Every mishap, before and after every message of a transaction, on each server.

#include <gtest/gtest.h>

#include "mishap.hpp"
#include "support/checks.hpp"
#include "support/transfer.hpp"

namespace xatm::test {
namespace {

enum class Path : std::uint8_t {
  two_phase,
  practised,  ///< The job has run the statements before, so the first travels with its begin.
  one_phase,  ///< Only the struck server is written.
  abandoned,  ///< The job rolls back.
  vetoed,     ///< The other server refuses to prepare.
};

struct Step {
  const char* name;
  Path path;
  const char* Messages::*message;
  Fate if_unsent;
  Fate if_unanswered;
  Fate if_answered;  ///< The server dies just after its reply.
};

constexpr Fate absent = Fate::absent;
constexpr Fate committed = Fate::committed;

constexpr Step steps[] = {
    {"Begin", Path::two_phase, &Messages::begin, absent, absent, absent},
    {"BeginWithStatement", Path::practised, &Messages::begin, absent, absent, absent},
    {"Statement", Path::two_phase, &Messages::statement, absent, absent, absent},
    {"Prepare", Path::two_phase, &Messages::prepare, absent, absent, committed},
    {"Commit", Path::two_phase, &Messages::commit, committed, committed, committed},
    {"OnePhaseCommit", Path::one_phase, &Messages::commit_one_phase, absent, committed, committed},
    {"Rollback", Path::abandoned, &Messages::roll_back_active, absent, absent, absent},
    {"RollbackPrepared", Path::vetoed, &Messages::roll_back_prepared, absent, absent, absent},
};

/// A commit point's branch is never prepared: it takes the decision's row, and then commits.
constexpr Step steps_on_commit_point[] = {
    steps[0],
    steps[1],
    steps[2],
    {"EnterDecision", Path::two_phase, &Messages::enter_decision, absent, absent, absent},
    {"Decide", Path::two_phase, &Messages::commit_one_phase, absent, committed, committed},
    steps[5],
    steps[6],
    {"RollbackEntered", Path::vetoed, &Messages::roll_back_active, absent, absent, absent},
};

struct CrashRow {
  std::string name;
  Step step;
  Strike strike;
  Scene::Cast cast;

  [[nodiscard]] bool answered() const {
    return strike.moment == Moment::after && strike.mishap == Mishap::server_killed;
  }
  [[nodiscard]] Fate fate() const {
    if (strike.moment == Moment::before) {
      return step.if_unsent;
    }
    return answered() ? step.if_answered : step.if_unanswered;
  }
  /// A job that outlives an unanswered one-phase commit records it for a person, unless
  /// PostgreSQL is still there to be asked.
  [[nodiscard]] bool unknowable() const {
    return step.path == Path::one_phase && !answered() && strike.mishap != Mishap::job_killed &&
           (strike.server == Server::mysql || strike.mishap == Mishap::server_killed);
  }
  [[nodiscard]] bool kills_log() const {
    return strike.mishap == Mishap::server_killed && strike.server == default_commit_point();
  }
  [[nodiscard]] bool is_told_in_doubt() const {
    return unknowable() ||
           (kills_log() && !answered() && step.message == &Messages::commit_one_phase);
  }
  [[nodiscard]] Strings resources() const {
    return step.path == Path::one_phase ? Strings{resource_on(strike.server)}
                                        : Strings{"orders", "ledger"};
  }
};

std::vector<CrashRow> crash_rows(Scene::Cast cast) {
  std::vector<CrashRow> rows;
  for (const Strike& strike : every_strike({Mishap::job_killed, Mishap::server_killed,
                                            Mishap::link_cut, Mishap::client_side_cut})) {
    for (const Step& step :
         strike.server == default_commit_point() ? steps_on_commit_point : steps) {
      if (cast == Scene::Cast::databases || step.path != Path::one_phase) {
        rows.push_back({strike.name(step.name), step, strike, cast});
      }
    }
  }
  return rows;
}

class CommitCrash : public testing::TestWithParam<CrashRow>, protected Scene {
 protected:
  CommitCrash() : Scene{GetParam().cast, GetParam().strike.mishap} {}

  void start_transfer(const CrashRow& row) {
    if (row.step.path == Path::vetoed) {
      const Server other = other_than(row.strike.server);
      const Messages& messages = messages_to(other);
      database(other).proxy().set(
          {.text = other == default_commit_point() ? messages.commit_one_phase : messages.prepare,
           .effect = Effect::refuse});
    }
    if (row.step.path == Path::abandoned) {
      job().abandon(1, row.resources());
    } else {
      job().transfer(1, row.resources());
    }
  }

  /// With no help from the command, the job finishes its own branches and uses the same rows again.
  void expect_job_carries_on(const CrashRow& row) {
    EXPECT_EQ(job().told(1) == Told::in_doubt, row.is_told_in_doubt()) << job().out();
    EXPECT_TRUE(eventually([&] { return prepared().empty(); })) << job().out();
    constexpr int again = 1 + account_count;
    job().transfer(again, row.resources()).sync();
    EXPECT_EQ(job().told(again), Told::committed) << job().out();
    EXPECT_EQ(fate(again, row.resources()), Fate::committed);
  }
};

TEST_P(CommitCrash, EndsWithTheDatabasesAgreeing) {
  const CrashRow& row = GetParam();
  const bool job_dies = row.strike.mishap == Mishap::job_killed;
  ASSERT_TRUE(job().open().sync()) << job().out();
  if (row.step.path == Path::practised) {
    ASSERT_TRUE(job().transfer(1 + 2 * account_count).transfer(1 + 3 * account_count).sync())
        << job().out();
  }
  const Trap& trap = arm(row.strike, messages_to(row.strike.server).*row.step.message);

  start_transfer(row);
  ASSERT_TRUE(trap.wait_for_hits()) << "the fault was never reached:\n" << job().out();
  ASSERT_EQ(job().sync(), !job_dies) << job().out();
  repair(row.strike);
  if (!job_dies) {
    expect_job_carries_on(row);
  }
  const Finished end = job().finish();
  EXPECT_TRUE(exited(end, job_dies ? killed_status : 0));
  EXPECT_EQ(end.err, "");

  const std::filesystem::directory_iterator files{directory()};
  EXPECT_EQ(std::distance(files, {}),
            (default_commit_point() ? 1 : 2) + (row.cast == Cast::databases ? 0 : 2))
      << "xatm.toml, any log, and the others' own";
  EXPECT_TRUE(exited(xatm({"recover"}), row.unknowable() && !row.kills_log() ? 4 : 0));
  const Fate found = settled_fate(1, row.resources());
  EXPECT_EQ(found, row.fate()) << end;
  EXPECT_TRUE(is_true(job().told(1), found)) << end;
}

INSTANTIATE_TEST_SUITE_P(Table, CommitCrash, testing::ValuesIn(crash_rows(Scene::Cast::databases)),
                         row_name);
INSTANTIATE_TEST_SUITE_P(WithFileAndSwitch, CommitCrash,
                         testing::ValuesIn(crash_rows(Scene::Cast::with_file_and_switch)),
                         row_name);

}  // namespace
}  // namespace xatm::test
