#include <fmt/format.h>

#include "flex/messages/fixture.hpp"

namespace xatm::test {
namespace {

enum class Where : std::uint8_t { payer, payee, broker };
enum class Victim : std::uint8_t { process, database, broker, brokers_data };

/// How the payment stands when the job starts.
enum class Scene : std::uint8_t {
  nothing,
  in_outbox,
  in_topic,
  parked_for_retry,
  half_committed,
  half_abandoned,
};

/// A script on the broker, or the commit after a statement.
struct DurableStep {
  Scene scene;
  const char* role;
  Where where;
  const char* text;
  int nth = 1;
};

const std::vector<DurableStep> outbox_steps{
    {Scene::nothing, "post", Where::payer, "INTO xatm_outbox"},
    {Scene::in_outbox, "relay", Where::payer, "DELETE FROM xatm_outbox"},
    {Scene::in_outbox, "relay", Where::broker, "op:publish", 2},  // the first learns the era
    {Scene::in_outbox, "relay", Where::broker, "op:vouch"},
    {Scene::in_topic, "relay and consume", Where::payer, "DELETE FROM xatm_sent"},
    {Scene::in_topic, "relay and consume", Where::broker, "op:forget"},
};

const std::vector<DurableStep> half_steps{
    {Scene::nothing, "send", Where::broker, "op:store_half"},
    {Scene::nothing, "send", Where::payer, "INTO xatm_applied"},
    {Scene::nothing, "send", Where::broker, "op:commit_half"},
    {Scene::half_committed, "check", Where::broker, "op:take"},
    {Scene::half_committed, "check", Where::payer, "INTO xatm_applied"},
    {Scene::half_committed, "check", Where::broker, "op:commit_half"},
    {Scene::half_abandoned, "check", Where::payer, "INTO xatm_applied"},
    {Scene::half_abandoned, "check", Where::broker, "op:finish"},
};

// A consumer cannot tell how a message was sent. Parking writes to the log just before the second
// postponement, and a ruling is erased from it just after the revival.
const std::vector<DurableStep> consumer_steps{
    {Scene::in_topic, "consume", Where::broker, "op:take"},
    {Scene::in_topic, "consume", Where::payee, "INTO xatm_applied"},
    {Scene::in_topic, "consume", Where::broker, "op:finish"},
    {Scene::in_topic, "consume", Where::broker, "op:trim"},
    {Scene::in_topic, "relay and consume", Where::broker, "op:begin_pruning"},
    {Scene::in_topic, "relay and consume", Where::payee, "DELETE FROM xatm_applied"},
    {Scene::in_topic, "refuse", Where::broker, "op:postpone"},
    {Scene::in_topic, "refuse", Where::broker, "op:postpone", 2},
    {Scene::parked_for_retry, "consume", Where::broker, "op:revive"},
};

class outbox_and_half_crashes : public MessageFixture {
 protected:
  void run_table(const std::vector<DurableStep>& steps, Victim victim) {
    config_file_ = rig.config_file();
    settle();  // which makes the tables
    for (const DurableStep& step : steps) {
      if (victim == Victim::database && step.where == Where::broker) {
        continue;
      }
      for (const Moment moment : {Moment::before, Moment::after}) {
        SCOPED_TRACE(fmt::format("{} {} {} #{}", step.role,
                                 moment == Moment::before ? "before" : "after", step.text,
                                 step.nth));
        ++number_;
        set_scene(step.scene);
        const std::int64_t expected = crash(step, moment, victim);
        const bool reported = settle();
        ASSERT_EQ(paid(number_), expected);
        if (reported) {  // only a half message can be lost, and it may have arrived before that
          ASSERT_TRUE(victim == Victim::brokers_data && &steps == &half_steps && expected == 1);
          if (received(number_) == 0) {
            payee().sql().run(add_cents(number_, 1));  // as the person would
          }
        }
        ASSERT_EQ(received(number_), expected);
        ASSERT_FALSE(HasFailure());
      }
    }
  }

 private:
  void set_scene(Scene scene) {
    if (scene == Scene::half_committed || scene == Scene::half_abandoned) {
      leave_half(scene);
    } else if (scene != Scene::nothing) {
      const flex::Outbox outbox{manager(), from(), hasty(scene == Scene::in_outbox ? 0 : 1)};
      pay_by_outbox(manager(), from(), outbox, number_);
      EXPECT_TRUE(scene == Scene::in_outbox || eventually([&] { return stream_length() == 1; }));
    }
    if (scene == Scene::parked_for_retry) {
      Child job{command("refuse")};
      EXPECT_TRUE(eventually([&] { return !parked().empty(); }));
      job.finish();
      rule(detail::Parked::Ruling::retry);
    }
  }

  void leave_half(Scene scene) {
    const flex::HalfMessages half{manager(), from(), hasty(0)};
    if (scene == Scene::half_committed) {
      broker.cut("op:commit_half");
      pay_by_half(half, number_);
    } else {
      broker.cut("op:store_half", Moment::after);
      error_from([&] { pay_by_half(half, number_); });
    }
    EXPECT_EQ(held(), 1U);
    std::this_thread::sleep_for(hasty().patience);  // so that the job's first look finds it due
  }

  [[nodiscard]] Arguments command(const char* role) const {
    return {XATM_MESSAGES_JOB, config_file_, role, from(), to(), std::to_string(number_)};
  }

  /// Returns the cents that must have moved in the end.
  std::int64_t crash(const DurableStep& step, Moment moment, Victim victim) {
    std::optional<Child> job;
    std::mutex starting;
    const bool on_broker = step.where == Where::broker;
    Fault fault{.moment = moment, .nth = step.nth};
    const bool cuts = victim == Victim::process || victim == Victim::database || on_broker;
    fault.effect = cuts ? Effect::cut : Effect::pass;
    Database& database = step.where == Where::payer ? payer() : payee();
    ServerControl database_server{database.server()};
    ServerControl& server = victim == Victim::database ? database_server : redis_server_;
    fault.action = [&] {
      const std::scoped_lock lock{starting};
      victim == Victim::process ? job->kill() : server.kill();
    };
    if (on_broker) {
      fault.text = step.text;
    } else {
      fault.only_if = commit_after(step.text);
    }
    Trap& trap = (on_broker ? broker : database.proxy()).set(fault);
    {
      const std::scoped_lock lock{starting};
      job.emplace(command(step.role));
    }
    EXPECT_TRUE(trap.wait_for_hits()) << "the step was never reached: " << job->out();
    trap.release();
    if (victim == Victim::brokers_data) {
      start_empty(server);
    } else if (victim != Victim::process) {
      server.start();
    }
    const Finished finished = job->finish();
    if (step.scene != Scene::nothing) {
      return step.scene == Scene::half_abandoned ? 0 : 1;
    }
    if (victim == Victim::database && moment == Moment::after) {
      return 1;  // though the producer may have been left in doubt
    }
    if (victim != Victim::process) {  // the producer lived, so what it was told must be true
      return finished.status == 0 ? 1 : 0;
    }
    const bool early =
        contains(step.text, "store_half") || (!on_broker && moment == Moment::before);
    return early ? 0 : 1;
  }

  /// Runs every part, and prunes as soon as may be, until no trace of any message is left.
  /// Returns whether a message was reported as lost.
  bool settle() {
    bool reported = false;
    const flex::Outbox outbox{manager(), from(), hasty()};
    const flex::HalfMessages half{manager(), from(), hasty()};
    const flex::Consumer consumer = bank();
    EXPECT_TRUE(eventually([&] {
      if (const auto all = parked(); !all.empty()) {
        const bool lost = contains(all.begin()->second.reason, "the broker lost it");
        reported = reported || lost;
        rule(lost ? detail::Parked::Ruling::dismiss : detail::Parked::Ruling::retry);
        return false;
      }
      // In the order that a message moves, so that none slips between two looks.
      return rows(payer(), "xatm_outbox") == 0 && held() == 0 && stream_length() == 0 &&
             held() == 0 && rows(payee(), "xatm_applied") == 0 &&
             rows(payer(), "xatm_applied") == 0 && rows(payer(), "xatm_sent") == 0 &&
             redis({"KEYS", key("receipts:*")}).items.empty() && parked().empty();
    }));
    return reported;
  }

  ServerControl redis_server_{Server::redis};  // its end brings back the data of before the test
  std::string config_file_;
  int number_ = 0;
};

TEST_P(outbox_and_half_crashes, OutboxProcessDies) { run_table(outbox_steps, Victim::process); }
TEST_P(outbox_and_half_crashes, HalfProcessDies) { run_table(half_steps, Victim::process); }
TEST_P(outbox_and_half_crashes, ConsumerProcessDies) { run_table(consumer_steps, Victim::process); }

TEST_P(outbox_and_half_crashes, OutboxServerDies) { run_table(outbox_steps, Victim::database); }
TEST_P(outbox_and_half_crashes, HalfServerDies) { run_table(half_steps, Victim::database); }
TEST_P(outbox_and_half_crashes, ConsumerServerDies) { run_table(consumer_steps, Victim::database); }

INSTANTIATE_TEST_SUITE_P(Payer, outbox_and_half_crashes, both_servers, server_name);

// The broker's part is the same whichever database pays.
class outbox_and_half_broker_crashes : public outbox_and_half_crashes {};

TEST_P(outbox_and_half_broker_crashes, Outbox) { run_table(outbox_steps, Victim::broker); }
TEST_P(outbox_and_half_broker_crashes, Half) { run_table(half_steps, Victim::broker); }
TEST_P(outbox_and_half_broker_crashes, Consumer) { run_table(consumer_steps, Victim::broker); }
TEST_P(outbox_and_half_broker_crashes, OutboxOnEmpty) {
  run_table(outbox_steps, Victim::brokers_data);
}
TEST_P(outbox_and_half_broker_crashes, HalfOnEmpty) { run_table(half_steps, Victim::brokers_data); }
TEST_P(outbox_and_half_broker_crashes, ConsumerOnEmpty) {
  run_table(consumer_steps, Victim::brokers_data);
}

INSTANTIATE_TEST_SUITE_P(Payer, outbox_and_half_broker_crashes, testing::Values(Server::mysql),
                         server_name);

}  // namespace
}  // namespace xatm::test
