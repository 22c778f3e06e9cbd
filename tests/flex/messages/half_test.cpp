#include <future>

#include "flex/messages/fixture.hpp"

namespace xatm::test {
namespace {

using detail::Parked;

class half_messages : public MessageFixture {
 protected:
  /// Commits a payment whose producer never gets to tell the broker.
  void pay_silently(int number) {
    broker.cut("op:commit_half");
    pay_by_half(flex::HalfMessages{manager(), from(), hasty(0)}, number);
  }
};

TEST_P(half_messages, StayUnseenUntilTheCommitAndGoWithARollback) {
  const flex::HalfMessages half{manager(), from(), {.threads = 0}};
  half.send(payment_message(1), [&](Branch& branch) {
    branch.exec(add_cents(1, -1));
    EXPECT_EQ(held(), 1U);
    EXPECT_EQ(stream_length(), 0);
  });
  EXPECT_EQ(stream_length(), 1);
  const auto regret = [](Branch& branch) {
    branch.exec(add_cents(2, -1));
    throw std::domain_error{"no"};
  };
  EXPECT_THROW(half.send(payment_message(2), regret), std::domain_error);
  EXPECT_EQ(held(), 0U);
  EXPECT_EQ(stream_length(), 1);
  const flex::Consumer consumer = bank();
  EXPECT_TRUE(arrives(1));
}

TEST_P(half_messages, ACheckBackWaitsForASlowTransactionAndFollowsIt) {
  const flex::HalfMessages half{manager(), from(), hasty()};
  const flex::Consumer consumer = bank();
  const auto pay_slowly = [&](int number, bool commits) {
    // Or the check-back could come before the transaction has begun.
    Trap& checks = broker.on_every("op:take", Effect::hold);
    half.send(payment_message(number), [&](Branch& branch) {
      checks.release();
      branch.exec(add_cents(number, -1));
      EXPECT_TRUE(eventually([&] {
        return payer().sql().number(
                   GetParam() == Server::mysql
                       ? "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE "
                         "'INSERT IGNORE INTO xatm_applied%'"
                       : "SELECT COUNT(*) FROM pg_locks WHERE NOT granted") > 0;
      }));
      EXPECT_EQ(received(number), 0);
      if (!commits) {
        throw std::domain_error{"no"};
      }
    });
  };
  pay_slowly(1, true);
  EXPECT_TRUE(arrives(1));
  EXPECT_THROW(pay_slowly(2, false), std::domain_error);
  EXPECT_TRUE(eventually([&] { return held() == 0 && stream_length() == 0; }));
  EXPECT_EQ(received(2), 0);
}

TEST_P(half_messages, AProducerThatComesAfterTheCheckBackCannotCommit) {
  for (const bool pruned : {false, true}) {
    flex::MessageOptions options = hasty();
    options.keep = pruned ? 0h : 1h;
    const flex::HalfMessages half{manager(), from(), options};
    Trap& stall = broker.hold("op:store_half", Moment::after);
    auto sent = std::async(std::launch::async, [&] { pay_by_half(half, 1); });
    EXPECT_TRUE(stall.wait_for_hits());
    EXPECT_TRUE(eventually(
        [&] { return held() == 0 && rows(payer(), "xatm_applied") == (pruned ? 0 : 1); }));
    stall.release();
    EXPECT_EQ(error_from<RolledBack>([&] { sent.get(); }).code(), Errc::timeout);
    EXPECT_EQ(paid(1), 0);
    EXPECT_EQ(stream_length(), 0);
  }
}

TEST_P(half_messages, ALostCommitIsSettledByTheBarrier) {
  const flex::HalfMessages half{manager(), from(), {.threads = 0}};
  const auto lose = [&](Moment moment) {
    payer().proxy().set(
        {.moment = moment, .effect = Effect::cut, .only_if = commit_after("UPDATE account")});
  };
  lose(Moment::before);
  error_from<RolledBack>([&] { pay_by_half(half, 1); });
  lose(Moment::after);
  pay_by_half(half, 2);
  EXPECT_EQ(held(), 0U);
  EXPECT_EQ(stream_length(), 1);
  const flex::Consumer consumer = bank();
  EXPECT_TRUE(arrives(2));
}

TEST_P(half_messages, AFailedCheckBackDecidesNothingAndIsRepeated) {
  pay_silently(1);
  payer().sql().run("ALTER TABLE xatm_applied RENAME TO away");
  const Trap& failures = broker.watch("op:postpone");
  const flex::HalfMessages half{manager(), from(), hasty()};
  ASSERT_TRUE(failures.wait_for_hits(3));
  EXPECT_EQ(stream_length(), 0);
  EXPECT_EQ(held(), 1U);
  payer().sql().run("ALTER TABLE away RENAME TO xatm_applied");
  const flex::Consumer consumer = bank();
  EXPECT_TRUE(arrives(1));
}

TEST_P(half_messages, AreParkedWhenTheChecksRunOut) {
  flex::MessageOptions options = hasty();
  options.retry.attempts = 2;
  options.patience = 500ms;
  Trap& check = broker.hold("op:take");
  const flex::HalfMessages half{manager(), from(), options};
  broker.cut("op:commit_half");
  pay_by_half(half, 1);
  payer().proxy().disconnect();
  check.release();
  ASSERT_TRUE(eventually([&] { return events(Event::Kind::parked) == 1; }));
  EXPECT_EQ(parked().begin()->second.pattern, Parked::Pattern::half_message);
  EXPECT_EQ(stream_length(), 0);

  payer().proxy().reconnect();
  rule(Parked::Ruling::retry);
  const flex::Consumer consumer = bank();
  EXPECT_TRUE(arrives(1));
  EXPECT_TRUE(eventually([&] { return parked().empty(); }));
}

TEST_P(half_messages, AParkedOneKeepsItsVerdictWhenTheBrokerLosesItsData) {
  pay_silently(1);
  flex::MessageOptions options = hasty();
  options.retry.attempts = 1;
  options.patience = 1h;
  Trap& check = broker.hold("op:take");
  const flex::HalfMessages half{manager(), from(), options};
  payer().proxy().disconnect();
  check.release();
  ASSERT_TRUE(eventually([&] { return events(Event::Kind::parked) == 1; }));

  lose_brokers_data();
  payer().proxy().reconnect();
  ASSERT_TRUE(broker.watch("op:trim").wait_for_hits(4));
  ASSERT_EQ(rows(payer(), "xatm_applied"), 1);
  // A sweep has found it lost, and goes on only once the ruling has sent it after all.
  Trap& sweep = payer().proxy().hold("UPDATE xatm_sent SET tries");
  ASSERT_TRUE(sweep.wait_for_hits(1));
  rule(Parked::Ruling::retry);
  const flex::Consumer consumer = bank();
  EXPECT_TRUE(arrives(1));
  EXPECT_TRUE(eventually([&] { return parked().empty(); }));
  sweep.release();
  EXPECT_TRUE(eventually([&] { return rows(payer(), "xatm_applied") == 0; }));
  EXPECT_TRUE(parked().empty());
}

TEST_P(half_messages, DoNoWorkWithoutTheBroker) {
  const flex::HalfMessages half{manager(), from(), hasty()};
  broker.disconnect();
  EXPECT_TRUE(contains(error_from([&] { pay_by_half(half, 1); }).cause(), "Redis at 127.0.0.1"));
  EXPECT_EQ(paid(1), 0);
}

INSTANTIATE_TEST_SUITE_P(Payer, half_messages, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
