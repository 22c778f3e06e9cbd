#include <future>

#include "flex/undo/fixture.hpp"

namespace xatm::test {
namespace {

TEST_P(UndoTest, BranchesCommitAtOnceAndTheirImagesGoWithTheRun) {
  const auto transfer = [&](flex::UndoRun& run) {
    branches(run, {add_cents(1, -10)});
    EXPECT_EQ(cents(1), opening_cents - 10);
    EXPECT_EQ(leftovers(), 2);
    branches(run, {add_cents(2, 10)});
  };
  const flex::Outcome first = undo->run(transfer, {.once = "rent"});
  EXPECT_TRUE(first.done()) << first.reason;
  EXPECT_EQ(leftovers(), 0);

  const flex::Outcome second = undo->run(transfer, {.once = "rent"});
  EXPECT_TRUE(second.done() && second.repeated);
  EXPECT_EQ(undo->find("rent").value().id, first.id);
  EXPECT_EQ(cents(2), opening_cents + 10);
}

TEST_P(UndoTest, UndoesBranchesInReverseOrderUnderAFrozenClock) {
  const std::string frozen = either("SET timestamp = 1700000000; ", "");
  expect_undone("SELECT cents FROM account WHERE id = 1",
                {frozen + "UPDATE account SET cents = 90 WHERE id = 1",
                 frozen + "UPDATE account SET cents = 80 WHERE id = 1; " + add_cents(1, -5),
                 frozen + "UPDATE account SET cents = 70 WHERE id = 1"});
}

TEST_P(UndoTest, ParksAnOutsideWriteWithAllThreeValuesUntilItIsRetried) {
  sql("UPDATE account SET cents = 100 WHERE id = 1; " + add_cents(3, 900));
  const flex::Outcome outcome = abort({add_cents(2, 10), add_cents(1, -10)},
                                      [&] { sql("UPDATE account SET cents = 95 WHERE id = 1"); });
  ASSERT_EQ(outcome.state, State::parked);
  EXPECT_EQ(cents(1), 95);
  EXPECT_EQ(cents(2), opening_cents) << "rows that are not in conflict go back";
  EXPECT_EQ(leftovers(), 2);
  constexpr auto conflict =
      "(id = 1) of 'account' was changed from outside: before (cents = 100), after (cents = 90), "
      "now (cents = 95)";
  EXPECT_TRUE(contains(alerts().at(0).message, conflict));
  EXPECT_TRUE(contains(rig.xatm({"status"}).out, "(cents = 95)"));

  rule("retry", outcome.id);
  ASSERT_TRUE(eventually([&] { return alerts().size() == 2; }));
  EXPECT_EQ(cents(1), 95);

  sql("UPDATE account SET cents = 90 WHERE id = 1");
  rule("retry", outcome.id);
  EXPECT_TRUE(eventually([&] { return leftovers() == 0; }));
  EXPECT_EQ(cents(1), 100);
}

TEST_P(UndoTest, DismissingAConflictKeepsTheOutsideWriteAndFreesTheRow) {
  options.lock_timeout = 1ms;
  restart();
  // The outside write matches the first image, which must not make that one fit.
  const flex::Outcome outcome =
      abort({add_cents(1, -10), add_cents(1, -10)}, [&] { sql(add_cents(1, 10)); });
  ASSERT_EQ(outcome.state, State::parked);
  restart();
  EXPECT_EQ(undo->reconcile(100ms), 1U);
  EXPECT_TRUE(contains(commit({add_cents(1, 10)}).reason, outcome.id));

  rule("dismiss", outcome.id);
  EXPECT_TRUE(eventually([&] { return leftovers() == 0; }));
  EXPECT_EQ(cents(1), opening_cents - 10);
  EXPECT_TRUE(commit({add_cents(1, 10)}).done());
}

TEST_P(UndoTest, ParksEveryKindOfConflict) {
  add_table("seat", "id INT PRIMARY KEY, guest INT UNIQUE");
  sql("INSERT INTO seat VALUES (1, 1), (2, 2), (3, 3), (4, 4)");
  const flex::Outcome outcome = abort(
      {"DELETE FROM seat WHERE id IN (1, 2); UPDATE seat SET guest = guest * 10; "
       "INSERT INTO seat VALUES (5, 5)"},
      [&] {
        sql("INSERT INTO seat VALUES (1, 11), (9, 2); DELETE FROM seat WHERE id = 3; "
            "UPDATE seat SET guest = 4 WHERE id = 4; UPDATE seat SET guest = NULL WHERE id = 5");
      });
  ASSERT_EQ(outcome.state, State::parked);
  EXPECT_EQ(sql("SELECT * FROM seat ORDER BY id"),
            (Rows{{"1", "11"}, {"4", "4"}, {"5", "NULL"}, {"9", "2"}}));
  for (const char* part : {"after (no row), now (guest = 11, id = 1)", "cannot go back",
                           "guest = 30), now (no row)", "now (guest = 4)", "guest = NULL"}) {
    EXPECT_TRUE(contains(alerts().at(0).message, part));
  }
}

TEST_P(UndoTest, AFailedBranchDoomsTheRunEvenIfItIsCaught) {
  for (const std::string& where : {resource, std::string{"nowhere"}}) {
    const flex::Outcome outcome = undo->run([&](flex::UndoRun& run) {
      branches(run, {add_cents(1, -10)});
      EXPECT_THROW(run.branch(where, [](Branch& branch) { branch.exec("SELECT nonsense"); }),
                   Error);
      EXPECT_THROW(branches(run, {add_cents(2, 10)}), Error);
    });
    EXPECT_EQ(outcome.state, State::undone);
    EXPECT_TRUE(contains(outcome.reason, where == resource ? "nonsense" : "nowhere"));
    EXPECT_EQ(cents(1), opening_cents);
  }
  const flex::Outcome nested = undo->run([&](flex::UndoRun& run) {
    run.branch(resource, [&](Branch&) { branches(run, {add_cents(2, 10)}); });
  });
  EXPECT_TRUE(contains(nested.reason, "inside another"));
}

TEST_P(UndoTest, WorkThatASavepointUndidLeavesNoImage) {
  const flex::Outcome outcome = undo->run([&](flex::UndoRun& run) {
    run.branch(resource, [](Branch& branch) {
      branch.exec(add_cents(1, 1));
      EXPECT_THROW(branch.savepoint([&] { branch.script(add_cents(1, 2) + "; SELECT nonsense"); }),
                   Error);
      branch.exec(add_cents(1, 4));
    });
    EXPECT_EQ(cents(1), opening_cents + 5);
    throw std::runtime_error{"changed my mind"};
  });
  EXPECT_TRUE(aborted(outcome));
  EXPECT_EQ(cents(1), opening_cents);
}

TEST_P(UndoTest, TheNextUserOfAConnectionIsOutsideTheRun) {
  const auto expect_unmarked = [&] {
    rig.manager().run([&](Transaction& tx) {
      tx.on(resource).script(add_cents(7, 1) + "; " + add_cents(8, -1));
    });
    EXPECT_EQ(sql("SELECT * FROM xatm_undo_image WHERE sequence > 0").size(), 0U);
  };
  undo->local(resource, [](Branch&) {});
  expect_unmarked();
  EXPECT_TRUE(commit({"UPDATE account SET cents = cents WHERE id = 1"}).done());
  expect_unmarked();
  // A failed transaction takes no further statement, so nothing can be cleared by hand.
  EXPECT_THROW(undo->local(resource, [](Branch& branch) { branch.exec("SELECT nonsense"); }),
               Error);
  expect_unmarked();
  EXPECT_THROW(undo->local(resource, [](Branch&) { throw std::logic_error{"mine"}; }),
               std::logic_error);
  expect_unmarked();
  EXPECT_EQ(leftovers(), 0);
}

TEST_P(UndoTest, ABranchThatArrivesAfterTheRollbackHasNoEffect) {
  options.timeout = 500ms;
  restart();
  Trap* delayed = nullptr;
  std::promise<void> set;
  auto late = std::async(std::launch::async, [&] {
    return undo->run([&](flex::UndoRun& run) {
      branches(run, {add_cents(1, -10)});
      delayed = &database().proxy().hold(messages_to(GetParam()).begin);
      set.set_value();
      branches(run, {add_cents(2, 10)});
      ADD_FAILURE() << "the late branch committed";
    });
  });
  ASSERT_EQ(set.get_future().wait_for(patience), std::future_status::ready);
  EXPECT_TRUE(delayed->wait_for_hits());
  EXPECT_TRUE(eventually([&] { return cents(1) == opening_cents; }));
  delayed->release();
  EXPECT_EQ(late.get().state, State::undone);
  EXPECT_EQ(cents(2), opening_cents);
  EXPECT_EQ(leftovers(), 0);
}

TEST_P(UndoTest, RefusesImpossibleOptionsAndTooManyBranches) {
  EXPECT_EQ(error_from([&] {
              flex::UndoLog{rig.manager(), {.timeout = 0ms}};
            }).code(),
            Errc::usage);
  EXPECT_EQ(error_from([&] {
              flex::UndoLog{rig.manager(), {.lock_timeout = -1ms}};
            }).code(),
            Errc::usage);
  EXPECT_EQ(error_from([&] { std::ignore = undo->run({}); }).code(), Errc::usage);
  if (!on_mysql()) {  // the count is the same on any server
    EXPECT_TRUE(contains(commit(Strings(101, "SELECT 1")).reason, "100 branches"));
  }
}

}  // namespace
}  // namespace xatm::test
