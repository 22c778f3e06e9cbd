#include <future>

#include "flex/runs/fixture.hpp"

namespace xatm::test {
namespace {

class SagaTest : public testing::TestWithParam<Route> {
 protected:
  flex::Definitions definitions(const Hook& hook = {}) const {
    return payments(GetParam().from, GetParam().to, hook);
  }

  Payments rig;
};

INSTANTIATE_TEST_SUITE_P(saga, SagaTest, testing::ValuesIn(routes), row_name);

TEST_P(SagaTest, CommitsEveryStepForOneWriteToTheLog) {
  rig.config().recovery_interval = 1h;
  flex::Runner runner{rig.manager(), definitions()};
  runner.reconcile({});
  const auto before = raw(rig.log().writes());
  constexpr unsigned runs = 20;
  for (int number = 0; number < int{runs}; ++number) {
    ASSERT_TRUE(runner.run("saga", payment(number)).done());
    EXPECT_EQ(rig.effects(number), (Strings{"credit", "debit"}));
  }
  EXPECT_LT(raw(rig.log().writes()) - before, runs * 3 / 2);
}

TEST_P(SagaTest, AnOwnerThatWasTakenForDeadDoesNotRepeatAPrunedStep) {
  Database& commit_point = rig.database(GetParam().from);
  Database& payee = rig.database(GetParam().to);
  rig.host_log_on(commit_point.server());
  rig.config().recovery_interval = 1h;  // so that nobody ends the owner's sessions
  flex::Runner owner{rig.manager(), definitions()};
  ASSERT_TRUE(owner.run("saga", payment(1)).done());
  Config direct = rig.config();
  direct.resources.at(GetParam().from).url = commit_point.direct_url();
  direct.resources.at(GetParam().to).url = payee.direct_url();
  Manager elsewhere{direct};
  flex::Runner heir{elsewhere, definitions()};
  owner.reconcile({});

  Trap& credit = payee.proxy().hold(messages_to(payee.server()).begin);
  auto late = std::async(std::launch::async, [&] { return owner.run("saga", payment(2)); });
  ASSERT_TRUE(credit.wait_for_hits());
  commit_point.proxy().disconnect();
  EXPECT_TRUE(eventually([&] { return heir.reconcile(1s) == 0 && rig.barrier_rows() == 0; }));
  commit_point.proxy().reconnect();
  credit.release();

  EXPECT_EQ(late.get().state, State::pending);
  EXPECT_EQ(rig.effects(2), (Strings{"credit", "debit"}));
}

TEST_P(SagaTest, ARefusalCompensatesInReverseOrder) {
  Strings order;
  const Hook note = [&](const std::string& name) { order.push_back(name); };
  flex::Definitions all = definitions(note);
  auto& steps = all.sagas.front().steps;
  steps.insert(steps.begin() + 1,
               {"fee", GetParam().to, effect("charge", -2, note), effect("waive", 2, note)});
  flex::Runner runner{rig.manager(), all};

  const flex::Outcome outcome = runner.run("saga", payment(1, "refuses"));
  EXPECT_EQ(outcome.state, State::undone);
  EXPECT_EQ(outcome.reason, "the account is closed");
  EXPECT_EQ(order, (Strings{"debit", "charge", "credit", "waive", "refund"}));
  EXPECT_EQ(rig.effects(1), (Strings{"charge", "debit", "refund", "waive"}));
}

TEST_P(SagaTest, AFaultIsRetriedInTheBackgroundAndThenTurnsItBack) {
  std::atomic<std::size_t> credits = 0;
  const flex::Definitions all =
      definitions([&](const std::string& name) { credits += name == "credit" ? 1 : 0; });
  flex::Runner runner{rig.manager(), all};

  const flex::Outcome outcome = runner.run("saga", payment(1, "fails"), {.once = "key"});
  EXPECT_EQ(outcome.state, State::pending);
  EXPECT_TRUE(contains(outcome.reason, "step 'credit' on '" + GetParam().to + "'"));
  ASSERT_TRUE(comes_to(runner, "key", State::undone));
  EXPECT_TRUE(contains(runner.find("key")->reason, "out of order"));
  EXPECT_EQ(credits, all.retry.attempts);
  EXPECT_EQ(rig.effects(1), (Strings{"debit", "refund"}));
  EXPECT_EQ(rig.events(Event::Kind::stuck).size(), 1U);
}

TEST_P(SagaTest, ForwardRecoveryRetriesEvenARefusalUntilItIsDone) {
  std::atomic<int> refusals = 2;
  flex::Runner runner{rig.manager(), definitions([&](const std::string& name) {
                        if (name == "credit" && refusals-- > 0) {
                          throw flex::Refused{"not yet"};
                        }
                      })};
  EXPECT_EQ(runner.run("forward", payment(1), {.once = "key"}).state, State::pending);
  ASSERT_TRUE(comes_to(runner, "key", State::done));
  EXPECT_EQ(rig.effects(1), (Strings{"credit", "debit"}));
}

TEST_P(SagaTest, ALostReplyIsSettledOnTheCallersThread) {
  flex::Runner runner{rig.manager(), without_retries(definitions())};
  runner.reconcile({});
  Database& payee = rig.database(GetParam().to);
  const Trap& trap = payee.proxy().cut(messages_to(payee.server()).commit_one_phase, Moment::after);
  EXPECT_TRUE(runner.run("saga", payment(1)).done());
  EXPECT_EQ(trap.hits(), 1);
  EXPECT_EQ(rig.effects(1), (Strings{"credit", "debit"}));
}

TEST_P(SagaTest, ItIsNeverTurnedBackOnceItsLastStepHasCommitted) {
  flex::Definitions all = definitions();
  all.retry.attempts = 1;
  rig.config().recovery_interval = 1h;
  flex::Runner runner{rig.manager(), all};
  runner.reconcile({});
  Database& payee = rig.database(GetParam().to);
  const auto lose_reply = [&](int nth) -> const Trap& {
    return payee.proxy().set({.text = messages_to(payee.server()).commit_one_phase,
                              .moment = Moment::after,
                              .effect = Effect::cut,
                              .nth = nth});
  };
  lose_reply(1);
  const Trap& repeat = lose_reply(2);

  EXPECT_TRUE(runner.run("saga", payment(1)).done());
  EXPECT_EQ(repeat.hits(), 1);
  EXPECT_EQ(rig.effects(1), (Strings{"credit", "debit"}));
}

TEST_P(SagaTest, RacersUnderOneKeyStartOneRunAndAllHearOfIt) {
  flex::Runner runner{rig.manager(), definitions()};
  std::vector<std::future<flex::Outcome>> racers(8);
  for (auto& racer : racers) {
    racer = std::async(std::launch::async,
                       [&] { return runner.run("saga", payment(1), {.once = "key"}); });
  }
  int starters = 0;
  for (auto& racer : racers) {
    const flex::Outcome outcome = racer.get();
    starters += outcome.repeated ? 0 : 1;
    EXPECT_EQ(outcome.id, runner.find("key")->id);
  }
  EXPECT_EQ(starters, 1);
  EXPECT_EQ(rig.effects(1), (Strings{"credit", "debit"}));
  EXPECT_FALSE(rig.manager().begin({.once = "key"}).already_done());
}

TEST_P(SagaTest, ARestartedJobIsToldTheFirstOutcome) {
  const flex::RunOptions options{.once = std::string(4096, 'k')};
  EXPECT_FALSE(flex::Runner(rig.manager(), definitions())
                   .run("saga", payment(1, "refuses"), options)
                   .done());
  flex::Runner runner{rig.manager(), definitions()};
  const flex::Outcome again = runner.run("saga", payment(1), options);
  EXPECT_TRUE(again.repeated);
  EXPECT_EQ(again.state, State::undone);
  EXPECT_EQ(again.reason, "the account is closed");
  EXPECT_EQ(rig.effects(1), (Strings{"debit", "refund"}));
  EXPECT_FALSE(runner.find("another"));
}

}  // namespace
}  // namespace xatm::test
