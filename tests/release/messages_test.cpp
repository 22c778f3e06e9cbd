#include <atomic>

#include "release/sample.hpp"
#include "release/sample_job.hpp"

namespace xatm::test {
namespace {

const flex::MessageOptions prompt{.poll = std::chrono::milliseconds{10}};

/// Each resource has a topic of its own name.
flex::Consumer sample_consumer(Manager& manager, const std::string& resource) {
  return {manager,
          {resource, "bank", resource},
          [](Branch& branch, const flex::Delivery& delivery) {
            sample_job::add_effect(branch, delivery.payload);
          },
          prompt};
}

void expect_delivered_once(Sample& sample, Manager& manager, const std::string& resource) {
  const flex::Outbox outbox{manager, resource, prompt};
  const flex::HalfMessages half{manager, resource, prompt};
  const flex::Consumer consumer = sample_consumer(manager, resource);
  Bag expected{"done",    "parked",  "unacknowledged", "waiting",
               "delayed", "relayed", "unsent",         "half committed"};
  EXPECT_TRUE(eventually([&] {
    return sample.effects(resource).size() >= expected.size() &&
           call_redis({"KEYS", "xatm:sample:held:*" + resource + "*"}).empty();
  }));

  // Any repeat is ahead of this one.
  manager.run([&](Transaction& tx) { outbox.post(tx.on(resource), {resource, "last"}); });
  expected.insert("last");
  EXPECT_TRUE(eventually([&] { return sample.effects(resource).contains("last"); }));
  EXPECT_EQ(sample.effects(resource), expected);
}

void expect_notice_sent(Manager& manager, const std::string& resource) {
  std::atomic<int> sent = 0;
  const auto send = [&](const flex::Notice& notice) {
    EXPECT_EQ(notice.key + ": " + notice.payload, "order 7: paid");
    ++sent;
  };
  const flex::Notifier notifier{manager, resource, "receipts", send, prompt};
  EXPECT_TRUE(eventually(
      [&] { return notifier.ask("order 7").value().state == flex::Notice::State::delivered; }));
  EXPECT_EQ(sent, 1);
}

TEST(MessagesSample, EachIsDeliveredOnceFromWhereverItStood) {
  Sample sample{"messages-1"};
  sample.retry_parked(2);
  Manager manager{sample.config()};
  for (const char* resource : sample_resources) {
    SCOPED_TRACE(resource);
    expect_delivered_once(sample, manager, resource);
    expect_notice_sent(manager, resource);
  }
  EXPECT_TRUE(exited(sample.xatm({"status"}), 0));
}

TEST(MessagesSample, ItsTablesAreUpgradedAndWhatTheyHeldOutlivesTheBroker) {
  Sample sample{"messages-1"};
  Manager manager{sample.config()};
  Session& ledger = sample.database("ledger").sql();
  ledger.run("CREATE SEQUENCE mine START 600");
  for (const char* resource : sample_resources) {
    const flex::Outbox outbox{manager, resource, prompt};
    EXPECT_TRUE(eventually([&] {
      return sample.database(resource).sql().number("SELECT COUNT(*) FROM xatm_outbox") == 0;
    }));
  }
  ledger.run("SELECT nextval('mine')");
  ledger.run(  // as its triggers do
      "INSERT INTO xatm_outbox (owner, id, topic, payload) VALUES ('sample/sample', 'a', 'ledger', "
      "'captured')");
  EXPECT_EQ(ledger.number("SELECT lastval()"), 600);

  Strings erase = call_redis({"KEYS", "xatm:sample:*"});
  erase.insert(erase.begin(), "DEL");
  call_redis(erase);
  for (const std::string resource : sample_resources) {
    const flex::Outbox outbox{manager, resource, prompt};
    const flex::Consumer consumer = sample_consumer(manager, resource);
    EXPECT_TRUE(eventually([&] {
      const Bag effects = sample.effects(resource);
      return effects.count("unsent") == 1 &&
             effects.count("captured") == (resource == "ledger" ? 1U : 0U);
    }));
  }
}

TEST(LaterFormat, OfTheTablesOfMessagesIsRefused) {
  Sample sample{"messages-1"};
  Manager manager{sample.config()};
  for (const char* resource : sample_resources) {
    const std::map<std::string, std::function<void()>> users{
        {"outbox", [&] { flex::Outbox(manager, resource); }},
        {"applied", [&] { sample_consumer(manager, resource); }},
        {"sent", [&] { flex::Outbox(manager, resource); }},
        {"group", [&] { sample_consumer(manager, resource); }},
        {"notice", [&] { flex::Notifier(manager, resource, "receipts", {}, {.threads = 0}); }}};
    Session& sql = sample.database(resource).sql();
    for (const auto& [part, use] : users) {
      use();
      sql.run("UPDATE xatm_format SET format = 3 WHERE part = '" + part + "'");
      EXPECT_EQ(error_from(use).code(), Errc::newer_format) << part << " on " << resource;
      sql.run("UPDATE xatm_format SET format = 1");
    }
  }
}

TEST(LaterFormat, OfAParkedMessageLeavesItParked) {
  Sample sample{
      "messages-1", [](LogDump& log) {
        // The version comes before the incarnation and its length.
        const Strings incarnation = call_redis({"HMGET", "xatm:sample:format", "incarnation"});
        auto& [key, value] = *log.lower_bound("kmessage/sample/orders/");
        value.at(value.find(incarnation.at(0)) - 2) = 3;
        mend_crc(log, key);
      }};
  sample.retry_parked(2);
  std::atomic<bool> told = false;
  Manager manager{sample.config(), [&](const Event& event) {
                    told = told || contains(event.message, "parked by a later release");
                  }};
  const flex::Consumer consumer = sample_consumer(manager, "orders");
  EXPECT_TRUE(eventually([&] { return told.load(); }));
  EXPECT_EQ(sample.json({"status"}, 3).at_pointer("/parked/ruled"), 2);
  EXPECT_FALSE(sample.effects("orders").contains("parked"));
}

}  // namespace
}  // namespace xatm::test
