#include <future>
#include <xatm/flex/undo.hpp>

#include "flex/runs/fixture.hpp"

namespace xatm::test {
namespace {

using detail::Parked;

class sagaReconciler : public testing::Test {
 protected:
  static flex::Definitions definitions(const Hook& hook = {}) {
    return payments("orders", "ledger", hook);
  }
  /// A saga that has made its debit, and whose Runner is gone.
  std::string leave_behind(int number) {
    flex::Runner runner{rig.manager(), without_retries(definitions(breaking("credit", broken)))};
    return runner.run("saga", payment(number), {.once = std::to_string(number)}).id;
  }

  Payments rig;
  std::atomic<bool> broken = true;
};

TEST_F(sagaReconciler, AFailingCompensationBacksOffAcrossARestartAndIsParked) {
  std::vector<std::chrono::steady_clock::time_point> attempts;
  flex::Definitions all = definitions([&](const std::string& name) {
    if (name == "refund" && broken) {
      attempts.push_back(std::chrono::steady_clock::now());
      throw std::runtime_error{"not authenticated"};
    }
  });
  all.retry = {.attempts = 6, .first_pause = 50ms, .longest_pause = 200ms};
  std::optional<flex::Runner> runner{std::in_place, rig.manager(), all};
  const flex::Outcome outcome =
      runner->run("saga", payment(1, "refuses"), {.label = "order 1", .once = "key"});
  EXPECT_EQ(outcome.state, State::pending);
  for (int restart = 0; restart < 4; ++restart) {
    std::this_thread::sleep_for(60ms);
    runner.reset();
    runner.emplace(rig.manager(), all);
  }

  EXPECT_EQ(runner->reconcile(patience), 1U);
  ASSERT_EQ(attempts.size(), 6U);
  for (std::size_t pause = 0; pause < 5; ++pause) {
    EXPECT_GE(attempts[pause + 1] - attempts[pause], std::min(50ms * (1 << pause), 200ms));
  }
  const Parked parked = rig.parked(outcome.id).value();
  EXPECT_EQ(parked.label, "order 1");
  EXPECT_EQ(parked.attempts, 6U);
  EXPECT_TRUE(contains(parked.reason, "not authenticated"));
  EXPECT_TRUE(eventually([&] { return rig.events(Event::Kind::parked).size() == 1; }));
  EXPECT_EQ(rig.effects(1), Strings{"debit"});

  broken = false;
  rig.rule(outcome.id, Parked::Ruling::retry);
  ASSERT_TRUE(comes_to(*runner, "key", State::undone));
  EXPECT_EQ(rig.effects(1), (Strings{"debit", "refund"}));
  EXPECT_FALSE(rig.parked(outcome.id));
}

TEST_F(sagaReconciler, ADismissedRunEndsWhereItStood) {
  flex::Runner runner{rig.manager(), definitions()};
  const std::string id = runner.run("forward", payment(1, "fails"), {.once = "key"}).id;
  ASSERT_TRUE(comes_to(runner, "key", State::parked));
  EXPECT_TRUE(runner.run("saga", payment(2)).done());
  EXPECT_TRUE(eventually([&] { return rig.barrier_rows() == 1; }));

  rig.rule(id, Parked::Ruling::dismiss);
  ASSERT_TRUE(comes_to(runner, "key", State::dismissed));
  EXPECT_FALSE(rig.parked(id));
  EXPECT_TRUE(eventually([&] { return rig.barrier_rows() == 0; }));
  EXPECT_EQ(rig.effects(1), Strings{"debit"});
  rig.orders().sql().run(add_cents(1, 1));
}

TEST_F(sagaReconciler, ItLeavesTheDismissalOfAnUndoRunToAnUndoLog) {
  Session& outside = rig.ledger().sql();
  const auto locks = [&] { return outside.number("SELECT COUNT(*) FROM xatm_undo_lock"); };
  std::optional<flex::UndoLog> undo{std::in_place, rig.manager()};
  undo->enrol("ledger", "account");
  const flex::Outcome outcome = undo->run([&](flex::UndoRun& run) {
    run.branch("ledger", [](Branch& branch) { branch.exec(add_cents(1, -10)); });
    outside.run(add_cents(1, 10));
    throw std::runtime_error{"changed my mind"};
  });
  ASSERT_EQ(outcome.state, State::parked);
  undo.reset();
  rig.rule(outcome.id, Parked::Ruling::dismiss);

  flex::Runner runner{rig.manager(), definitions()};
  EXPECT_EQ(runner.reconcile(patience), 1U);
  EXPECT_TRUE(rig.parked(outcome.id));
  EXPECT_EQ(locks(), 1);

  undo.emplace(rig.manager());
  EXPECT_EQ(undo->reconcile(patience), 0U);
  EXPECT_EQ(locks(), 0);
}

TEST_F(sagaReconciler, ARunWithOtherStepsIsParkedUntilItsOwnAreRegistered) {
  const std::string id = leave_behind(1);
  flex::Definitions changed = definitions();
  changed.sagas.front().steps.back().name = "pay out";
  flex::Runner stranger{rig.manager(), changed};
  ASSERT_TRUE(comes_to(stranger, "1", State::parked));
  EXPECT_TRUE(contains(rig.parked(id)->reason, "'debit' on 'orders', 'credit' on 'ledger'"));
  EXPECT_TRUE(stranger.run("saga", payment(2)).done());
  EXPECT_EQ(rig.effects(1), Strings{"debit"});

  flex::Runner heir{rig.manager(), definitions()};
  ASSERT_TRUE(comes_to(heir, "1", State::done));
  EXPECT_EQ(rig.effects(1), (Strings{"credit", "debit"}));
  EXPECT_FALSE(rig.parked(id));
  EXPECT_EQ(rig.events(Event::Kind::parked).size(), 1U);
}

TEST_F(sagaReconciler, ALiveRunnersRunIsLeftAloneUntilItIsGone) {
  flex::Runner other{rig.manager(), definitions()};
  {
    flex::Runner owner{rig.manager(), without_retries(definitions(breaking("credit", broken)))};
    EXPECT_EQ(owner.run("saga", payment(1), {.once = "key"}).state, State::pending);
    EXPECT_EQ(other.reconcile(patience), 0U);
    EXPECT_EQ(owner.reconcile({}), 1U);
    EXPECT_EQ(rig.effects(1), Strings{"debit"});
  }
  ASSERT_TRUE(comes_to(other, "key", State::done));
  EXPECT_EQ(rig.effects(1), (Strings{"credit", "debit"}));
}

TEST_F(sagaReconciler, RivalsShareABacklogAndOneStuckRunHoldsUpNoOther) {
  constexpr int runs = 30;
  {
    flex::Runner runner{rig.manager(), without_retries(definitions(breaking("credit", broken)))};
    for (int number = 0; number < runs; ++number) {
      ASSERT_EQ(runner.run("saga", payment(number)).state, State::pending);
    }
  }
  std::promise<void> wake;
  std::atomic<int> credits = 0;
  const Hook first_sticks = [&credits, woken = wake.get_future().share()](const std::string&) {
    if (credits++ == 0) {
      woken.wait_for(patience);
    }
  };
  flex::Runner one{rig.manager(), definitions(first_sticks)};
  flex::Runner two{rig.manager(), definitions(first_sticks)};
  EXPECT_TRUE(eventually([&] { return rig.surplus() == -1; }, 20s));
  wake.set_value();
  EXPECT_EQ(one.reconcile(patience) + two.reconcile(patience), 0U);
  EXPECT_EQ(credits, runs);
}

TEST_F(sagaReconciler, ItStartsWithADatabaseDownAndFinishesWhenThatIsBack) {
  rig.manager();
  rig.ledger().proxy().disconnect();
  flex::Definitions all = definitions();
  all.retry = {.attempts = 1000, .first_pause = 5ms, .longest_pause = 50ms};
  flex::Runner runner{rig.manager(), all};
  EXPECT_EQ(runner.run("saga", payment(1), {.once = "key"}).state, State::pending);
  rig.ledger().proxy().reconnect();
  ASSERT_TRUE(comes_to(runner, "key", State::done));
  EXPECT_EQ(rig.effects(1), (Strings{"credit", "debit"}));
}

TEST_F(sagaReconciler, ALogThatStillHoldsAPrunedRunIsOlderThanTheAnchors) {
  rig.config().recovery_interval = 1h;  // so that nothing else raises them
  std::int64_t while_running = 0;
  flex::Runner runner{rig.manager(), definitions([&](const std::string&) {
                        while_running = static_cast<std::int64_t>(raw(rig.log().writes()));
                      })};
  ASSERT_TRUE(runner.run("saga", payment(1)).done());
  runner.reconcile(patience);
  ASSERT_EQ(rig.barrier_rows(), 0);
  for (Database* database : {&rig.orders(), &rig.ledger()}) {
    EXPECT_GT(database->sql().number("SELECT writes FROM xatm_anchor"), while_running);
  }
}

TEST_F(sagaReconciler, AnIdleRunnerAsksNothingOfTheDatabases) {
  flex::Runner runner{rig.manager(), definitions()};
  ASSERT_TRUE(runner.run("saga", payment(1)).done());
  runner.reconcile(patience);
  const Trap& statements = rig.orders().proxy().watch("xatm_barrier");
  std::this_thread::sleep_for(rig.config().recovery_interval * 4);
  EXPECT_EQ(statements.hits(), 0);
}

}  // namespace
}  // namespace xatm::test
