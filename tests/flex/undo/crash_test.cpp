#include <set>

#include "flex/support/crash_table.hpp"
#include "flex/undo/fixture.hpp"

namespace xatm::test {
namespace {

/// Crashes a job that would `end` in "commit" or "abort", and returns the fates that came of it.
std::set<Fate> crash_undo_job(const std::string& end, int steps) {
  Rig rig;
  const Arguments command{XATM_CRASH_JOB, rig.config_file(), end};
  Manager manager{rig.config()};
  for (const char* resource : {"orders", "ledger"}) {
    flex::UndoLog undo{manager};
    undo.enrol(resource, "account");
    undo.enrol(resource, "journal");
  }

  std::set<Fate> fates;
  int committed = 0;
  const auto check = [&](const Crash& crash) {
    flex::UndoLog undo{manager};
    ASSERT_EQ(undo.reconcile(patience), 0U);
    const Fate fate = rig.fate(crash.number);
    const auto outcome = undo.find(std::to_string(crash.number));
    EXPECT_EQ(fate, outcome && outcome->done() ? Fate::committed : Fate::absent);
    if (!crash.told.empty()) {
      EXPECT_EQ(crash.told, fate == Fate::committed ? "done" : "undone");
    }
    fates.insert(fate);
    committed += fate == Fate::committed ? 1 : 0;
    EXPECT_EQ(rig.orders().total_cents(), account_count * opening_cents - committed);
    EXPECT_EQ(rig.ledger().total_cents(), account_count * opening_cents + committed);
    for (Database* database : {&rig.orders(), &rig.ledger()}) {
      EXPECT_EQ(database->sql().number("SELECT COUNT(*) FROM journal"), committed);
      EXPECT_EQ(database->sql().run("SELECT owner FROM xatm_undo_image UNION ALL SELECT owner FROM "
                                    "xatm_undo_lock"),
                Rows{});
    }
  };
  EXPECT_GE(crash_everywhere(rig, {.command = command, .check = check}), 4 * steps);
  return fates;
}

TEST(undo_crash, ACommitIsAllOrNothing) {
  // Four writes to the log, and a branch and a release on each database.
  EXPECT_EQ(crash_undo_job("commit", 8), (std::set{Fate::absent, Fate::committed}));
}

TEST(undo_crash, ARollbackLeavesNothing) {
  // The decision, three barriers, and a restoration on each database.
  EXPECT_EQ(crash_undo_job("abort", 6), std::set{Fate::absent});
}

TEST_P(UndoTest, ACommitThatOutlivesItsDeadJobIsUndoneAllTheSame) {
  undo.reset();
  rig.config().recovery_interval = std::chrono::hours{1};  // or the fence would end its session
  rig.close_manager();
  restart();
  for (const char* where : {"orders", "ledger"}) {
    undo->enrol(where, "account");
    undo->enrol(where, "journal");
  }
  Child job{{XATM_CRASH_JOB, rig.config_file(), "commit"}};
  ASSERT_TRUE(eventually([&] { return job.out() == "ready\n"; }));
  // The branch's commit is the first one after its statement.
  Proxy& proxy = database().proxy();
  const Trap& statement = proxy.watch("UPDATE account");
  Trap& late = proxy.set({.text = messages_to(GetParam()).commit_one_phase,
                          .effect = Effect::hold,
                          .only_if = [&](std::string_view) { return statement.hits() > 0; }});
  job.send("1 0 0 0\n");
  ASSERT_TRUE(late.wait_for_hits());
  job.kill();
  EXPECT_EQ(job.finish().status, killed_status);

  EXPECT_EQ(undo->reconcile(std::chrono::milliseconds{300}), 1U) << "it waits for that commit";
  late.release();
  EXPECT_EQ(undo->reconcile(patience), 0U);
  EXPECT_EQ(rig.fate(1), Fate::absent);
  EXPECT_EQ(cents(1), opening_cents);
  EXPECT_EQ(leftovers(), 0);
}

}  // namespace
}  // namespace xatm::test
