#include <atomic>

#include "flex/messages/fixture.hpp"

namespace xatm::test {
namespace {

using detail::Parked;

class outbox_consumers : public MessageFixture {
 protected:
  void pay(int number) { pay_by_outbox(manager(), from(), outbox, number); }

  /// Fails at payment 1, after doing its work, while `broken` is set.
  flex::Consumer fussy_bank() {
    flex::MessageOptions options = hasty();
    options.retry = {3, 15ms, 1s};
    options.patience = 30s;
    return {manager(), payments_to(to()),
            [this](Branch& branch, const flex::Delivery& delivery) {
              receive_payment(branch, delivery);
              if (broken && delivery.payload == "1") {
                failures.add(std::chrono::steady_clock::now());
                throw std::runtime_error{"out of order"};
              }
            },
            options};
  }

  bool parks() {
    return eventually([&] { return events(Event::Kind::parked) == 1; });
  }

  std::atomic<bool> broken = true;
  Sightings<std::chrono::steady_clock::time_point> failures;
  flex::Outbox outbox{manager(), from(), hasty()};
};

TEST_P(outbox_consumers, EachGroupGetsEveryMessageAndItsMembersShareThem) {
  Sightings<std::string> audited;
  const flex::Consumer audit = listener("payments", "audit", audited);
  const flex::Consumer one = bank(hasty(2));
  const flex::Consumer two = bank(hasty(2));
  for (int number = 0; number < 40; ++number) {
    pay(number);
  }
  EXPECT_TRUE(audited.reach(40));
  EXPECT_TRUE(eventually(
      [&] { return rows(payer(), "xatm_outbox") == 0 && stream_length() == 0 && held() == 0; }));
  EXPECT_EQ(payee().sql().number("SELECT COUNT(*) FROM account WHERE cents = 1001"), 40);
  EXPECT_EQ(audited.all().size(), 40U);
}

TEST_P(outbox_consumers, AMessageThatAlwaysFailsIsParkedAndCanBeRetried) {
  const flex::Consumer consumer = fussy_bank();
  pay(1);
  pay(2);
  ASSERT_TRUE(parks());
  EXPECT_TRUE(arrives(2));
  const auto times = failures.all();
  ASSERT_EQ(times.size(), 3U);
  EXPECT_GE(times[1] - times[0], 14ms);
  EXPECT_GE(times[2] - times[1], 29ms);
  const Parked work = parked().begin()->second;
  EXPECT_EQ(work.name, "payments");
  EXPECT_EQ(work.reason, "out of order");
  EXPECT_EQ(received(1), 0);
  EXPECT_TRUE(eventually([&] { return stream_length() == 0; })) << "it holds up pruning";

  rule(Parked::Ruling::retry);
  ASSERT_TRUE(eventually([&] { return events(Event::Kind::parked) == 2; }));
  EXPECT_EQ(failures.all().size(), 6U);
  broken = false;
  EXPECT_TRUE(exited(rig.xatm({"retry", parked().begin()->first}), 0));
  EXPECT_TRUE(arrives(1));
  EXPECT_TRUE(eventually([&] { return parked().empty() && held() == 0; }));
}

TEST_P(outbox_consumers, AMessageWhoseConsumersNeverAnswerIsParked) {
  post(outbox, payment_message(1));
  ASSERT_TRUE(eventually([&] { return stream_length() == 1; }));
  Trap& lost = broker.set(
      {.text = "op:take", .moment = Moment::after, .effect = Effect::cut, .nth = Fault::every});
  flex::MessageOptions options = hasty();
  options.retry.attempts = 1;
  const flex::Consumer consumer = bank(options);
  EXPECT_TRUE(eventually([&] {
    const auto keys = redis({"KEYS", key("held:*")}).items;
    return !keys.empty() && std::stoi(redis({"HGET", keys[0].text, "attempts"}).text) >= 2;
  }));
  lost.release();
  ASSERT_TRUE(parks());
  EXPECT_TRUE(contains(parked().begin()->second.reason, "its consumer died"));
  EXPECT_EQ(received(1), 0);
}

TEST_P(outbox_consumers, AParkedMessageCanBeDismissed) {
  const flex::Consumer consumer = fussy_bank();
  post(outbox, payment_message(1));
  ASSERT_TRUE(parks());
  broken = false;
  rule(Parked::Ruling::dismiss);
  EXPECT_TRUE(eventually([&] { return parked().empty() && held() == 0; }));
  EXPECT_EQ(received(1), 0);
}

TEST_P(outbox_consumers, AParkedMessageOutlivesTheBrokersData) {
  const flex::Consumer consumer = fussy_bank();
  pay(1);
  ASSERT_TRUE(parks());
  ASSERT_TRUE(eventually([&] { return stream_length() == 0; }));
  lose_brokers_data();
  broken = false;
  rule(Parked::Ruling::retry);
  EXPECT_TRUE(arrives(1));
}

TEST_P(outbox_consumers, AStalledConsumerCannotApplyWhatAnotherHasAppliedAndPruned) {
  pay(1);
  ASSERT_TRUE(eventually([&] { return stream_length() == 1; }));
  Trap& stall = broker.hold("op:take", Moment::after);
  std::optional<flex::Consumer> stalled = bank();
  EXPECT_TRUE(stall.wait_for_hits());
  const flex::Consumer other = bank();
  EXPECT_TRUE(arrives(1));
  EXPECT_TRUE(eventually([&] { return rows(payee(), "xatm_applied") == 0; }));
  const Trap& question = broker.watch("op:standing");
  stall.release();
  EXPECT_TRUE(question.wait_for_hits());
  stalled.reset();
  EXPECT_EQ(received(1), 1);
}

TEST_P(outbox_consumers, APromptConsumerCannotApplyAnOverdueMessageWhoseRowIsPruned) {
  flex::MessageOptions options = hasty();
  options.patience = options.keep = 1h;
  Trap& late = broker.hold("op:finish");
  const flex::Consumer first = bank(options);
  pay(1);
  ASSERT_TRUE(late.wait_for_hits());
  // Two hours pass.
  const std::string topic = key("topic:payments");
  const std::string place = redis({"XRANGE", topic, "-", "+"}).items.at(0).items.at(0).text;
  redis({"XCLAIM", topic, "bank", "xatm", "0", place, "IDLE", "7200000"});
  payee().sql().run("UPDATE xatm_applied SET ended_ms = ended_ms - 7200000");

  Trap& stall = broker.hold("op:take", Moment::after);
  std::optional<flex::Consumer> second = bank(options);
  EXPECT_TRUE(stall.wait_for_hits());
  EXPECT_EQ(held(), 1U);
  late.release();
  EXPECT_TRUE(eventually([&] { return held() == 0; }));
  EXPECT_TRUE(all_released());
  const flex::Consumer pruner = bank(options);
  EXPECT_TRUE(eventually([&] { return rows(payee(), "xatm_applied") == 0; }));

  const Trap& question = broker.watch("op:standing");
  stall.release();
  EXPECT_TRUE(question.wait_for_hits());
  second.reset();
  EXPECT_EQ(received(1), 1);
}

TEST_P(outbox_consumers, APatientConsumerCannotApplyWhatAHastyOneHasAppliedAndPruned) {
  pay(1);
  ASSERT_TRUE(eventually([&] { return stream_length() == 1; }));
  Trap& stall = broker.hold("op:take", Moment::after);
  std::optional<flex::Consumer> patient = bank({.patience = 1h, .keep = 1h, .poll = 5ms});
  EXPECT_TRUE(stall.wait_for_hits());
  {
    const flex::Consumer other = bank();
    EXPECT_TRUE(arrives(1));
    EXPECT_TRUE(eventually([&] { return rows(payee(), "xatm_applied") == 0; }));
  }
  const Trap& claim = payee().proxy().watch("INTO xatm_applied");
  stall.release();
  EXPECT_TRUE(claim.wait_for_hits());
  patient.reset();
  EXPECT_EQ(received(1), 1);
}

TEST_P(outbox_consumers, OneGroupOnASecondDatabaseIsRefused) {
  const flex::Consumer consumer = bank();
  const Error error = error_from([&] {
    flex::Consumer{manager(), payments_to(from()), receive_payment, hasty()};
  });
  EXPECT_EQ(error.code(), Errc::config);
  EXPECT_TRUE(contains(error.remedy(), "a group of its own"));

  broker.disconnect();  // so that it can only be refused later
  const flex::Consumer other{manager(), payments_to(from()), receive_payment, hasty()};
  broker.reconnect();
  for (int number = 0; number < 20; ++number) {
    pay(number);
  }
  EXPECT_TRUE(all_released());
  EXPECT_EQ(payee().sql().number("SELECT COUNT(*) FROM account WHERE cents = 1001"), 20);
  EXPECT_TRUE(eventually([&] { return events(Event::Kind::stuck) > 0; }));
}

TEST_P(outbox_consumers, AGroupThatStartsAfterKeepIsTold) {
  const flex::Consumer consumer = bank();
  pay(1);
  ASSERT_TRUE(arrives(1));
  ASSERT_TRUE(eventually([&] { return stream_length() == 0; }));
  EXPECT_TRUE(exited(rig.xatm({"status"}), 0));
  Sightings<std::string> seen;
  std::optional<flex::Consumer> late = listener("payments", "late", seen);
  ASSERT_EQ(parked().size(), 1U);
  EXPECT_TRUE(contains(parked().begin()->second.reason, "group 'late' began after"));
  EXPECT_TRUE(exited(rig.xatm({"status"}), 4));
  rule(Parked::Ruling::retry);  // for which there is nothing to send
  EXPECT_TRUE(eventually([&] { return events(Event::Kind::parked) == 2; }));
  rule(Parked::Ruling::dismiss);
  EXPECT_TRUE(eventually([&] { return parked().empty(); }));
  late = listener("payments", "late", seen);
  pay(2);
  ASSERT_TRUE(seen.reach(1));
  EXPECT_EQ(seen.all(), Strings{"2"});
  EXPECT_TRUE(parked().empty());
}

TEST_P(outbox_consumers, AnAppliedRowStaysUntilItsMessageIsAcknowledged) {
  Trap& finish = broker.on_every("op:finish", Effect::cut);
  const flex::Consumer consumer = bank(hasty(2));
  pay(1);
  ASSERT_TRUE(arrives(1));
  ASSERT_TRUE(broker.watch("op:trim").wait_for_hits(4));
  EXPECT_EQ(rows(payee(), "xatm_applied"), 1);
  finish.release();
  EXPECT_TRUE(eventually([&] { return rows(payee(), "xatm_applied") == 0; }));
  EXPECT_EQ(received(1), 1);
}

TEST_P(outbox_consumers, ATopicKeepsWhatAnyGroupHasYetToTake) {
  Sightings<std::string> idle;
  std::ignore = listener("payments", "idle", idle, hasty(0));
  const flex::Consumer consumer = bank();
  pay(1);
  ASSERT_TRUE(arrives(1));
  ASSERT_TRUE(broker.watch("op:trim").wait_for_hits(3));
  EXPECT_EQ(stream_length(), 1);
  const flex::Consumer woken = listener("payments", "idle", idle);
  EXPECT_TRUE(idle.reach(1));
  ASSERT_TRUE(eventually([&] { return stream_length() == 0; }));

  Sightings<std::string> late;
  const flex::Consumer latecomer = listener("payments", "late", late);
  pay(2);
  ASSERT_TRUE(late.reach(1));
  EXPECT_EQ(late.all(), Strings{"2"});
  EXPECT_TRUE(arrives(2));
}

TEST_P(outbox_consumers, ADatabaseThatIsAwayCostsNoAttempts) {
  flex::MessageOptions options = hasty();
  options.retry.attempts = 1;
  const flex::Consumer consumer = bank(options);
  payee().proxy().disconnect();
  pay(1);
  const int tries = payee().proxy().connections();
  ASSERT_TRUE(eventually([&] { return payee().proxy().connections() > tries + 10; }));
  EXPECT_GT(events(Event::Kind::unreachable), 0);
  payee().proxy().reconnect();
  EXPECT_TRUE(arrives(1));
  EXPECT_EQ(events(Event::Kind::parked), 0);
}

TEST_P(outbox_consumers, ADelayedMessageIsNeverEarlyAndHoldsUpNoOther) {
  Sightings<std::string> seen;
  const flex::Consumer consumer = listener("alarms", "all", seen);
  const flex::HalfMessages half{manager(), from(), {.threads = 0}};
  const auto began = std::chrono::steady_clock::now();
  post(outbox, {"alarms", "tomorrow", 24h});
  post(outbox, {"alarms", "soon", 200ms});
  half.send({"alarms", "soon", 200ms}, [](Branch&) {});
  ASSERT_TRUE(seen.reach(1));
  EXPECT_GE(std::chrono::steady_clock::now() - began, 200ms);
  ASSERT_TRUE(seen.reach(2));
  EXPECT_EQ(seen.all(), (Strings{"soon", "soon"}));
  EXPECT_TRUE(eventually([&] { return held() == 1; }));
}

TEST_P(outbox_consumers, ANotificationClimbsItsLadderAndCanBeAskedFor) {
  using State = flex::Notice::State;
  Sightings<std::string> calls;
  const auto send = [&](const flex::Notice& notice) {
    calls.add(notice.key + notice.payload);
    if (notice.key == "deaf" ? broken.load() : calls.all().size() < 3) {
      throw std::runtime_error{"503"};
    }
  };
  const flex::MessageOptions options{.retry = {3, 2ms, 10ms}, .poll = 5ms};
  std::optional<flex::Notifier> notifier{std::in_place, manager(), from(), "shop", send, options};
  const auto notify = [&](const char* name) {
    manager().run([&](Transaction& tx) { notifier->post(tx.on(from()), name, " paid"); });
  };
  const auto becomes = [&](const char* name, State state) {
    return eventually([&] { return notifier->ask(name).value().state == state; });
  };
  EXPECT_FALSE(notifier->ask("slow"));
  notify("slow");
  ASSERT_TRUE(becomes("slow", State::delivered));
  EXPECT_EQ(calls.all(), Strings(3, "slow paid"));
  EXPECT_EQ(error_from([&] { notify("slow"); }).code(), Errc::usage);
  EXPECT_EQ(error_from([&] { notify(""); }).code(), Errc::limit);

  notify("deaf");
  ASSERT_TRUE(parks());
  EXPECT_TRUE(becomes("deaf", State::given_up));
  notifier.emplace(manager(), from(), "shop", send, hasty());  // which keeps nothing
  EXPECT_TRUE(eventually([&] { return !notifier->ask("slow"); }));
  EXPECT_EQ(notifier->ask("deaf").value().payload, " paid");
  broken = false;
  rule(Parked::Ruling::retry);
  EXPECT_TRUE(eventually([&] { return !notifier->ask("deaf"); }));
  EXPECT_EQ(calls.all().size(), 7U);
}

TEST_P(outbox_consumers, AParkedNoticeOutlivesTheBrokersData) {
  Sightings<std::string> heard;
  const auto send = [&](const flex::Notice& notice) {
    if (broken) {
      throw std::runtime_error{"503"};
    }
    heard.add(notice.key);
  };
  flex::MessageOptions options = hasty();
  options.retry.attempts = 1;
  options.patience = 1h;
  const flex::Notifier notifier{manager(), from(), "shop", send, options};
  manager().run([&](Transaction& tx) { notifier.post(tx.on(from()), "order", "paid"); });
  ASSERT_TRUE(parks());
  ASSERT_TRUE(eventually([&] { return held() == 1 && rows(payer(), "xatm_outbox") == 0; }));
  const Trap& join = broker.watch("op:join");
  lose_brokers_data();
  ASSERT_TRUE(join.wait_for_hits());
  ASSERT_TRUE(eventually([&] { return events(Event::Kind::parked) == 2; }));  // as it is resent
  ASSERT_TRUE(broker.watch("op:trim").wait_for_hits(3));
  ASSERT_TRUE(notifier.ask("order"));

  broken = false;
  rule(Parked::Ruling::retry);
  EXPECT_TRUE(heard.reach(1));
}

// Only a commit that wrote something waits until InnoDB has flushed what it saw.
TEST_P(outbox_consumers, ANoticeFoundDeliveredIsWrittenBeforeItIsAcknowledged) {
  std::atomic<int> calls = 0;
  const auto send = [&](const flex::Notice&) { ++calls; };
  const auto ended = [&] { return payer().sql().number("SELECT ended_ms FROM xatm_notice"); };
  flex::MessageOptions options = hasty();
  options.keep = 1h;
  Trap& late = broker.hold("op:finish");
  const flex::Notifier first{manager(), from(), "shop", send, options};
  manager().run([&](Transaction& tx) { first.post(tx.on(from()), "order", "paid"); });
  ASSERT_TRUE(late.wait_for_hits());
  const std::int64_t before = ended();

  const Trap& finish = broker.watch("op:finish");
  const flex::Notifier second{manager(), from(), "shop", send, options};
  EXPECT_TRUE(finish.wait_for_hits());
  EXPECT_GT(ended(), before);
  EXPECT_EQ(calls, 1);
  late.release();
}

INSTANTIATE_TEST_SUITE_P(Payer, outbox_consumers, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
