#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "release/sample.hpp"
#include "release/sample_job.hpp"

namespace xatm::test {
namespace {

TEST(CaptureSample, ItsTriggersKeepTheirKeysUntilTheyAreRemoved) {
  Sample sample{"capture-2"};
  sample.config().broker.url = sandbox_variable("XATM_REDIS_URL");
  Manager manager{sample.config()};
  for (const char* resource : sample_resources) {
    SCOPED_TRACE(resource);
    Session& sql = sample.database(resource).sql();
    const auto posted_after_a_write = [&] {
      manager.run(
          [&](Transaction& tx) { tx.on(resource).exec("UPDATE item SET amount = amount + 1"); });
      return sql.column("SELECT COUNT(*) FROM xatm_outbox GROUP BY msg_key");
    };
    flex::Outbox outbox{manager, resource, {.threads = 0}};
    EXPECT_EQ(posted_after_a_write(), Strings{"2"});
    outbox.capture("item", resource);
    EXPECT_EQ(posted_after_a_write(), Strings{"3"});
    outbox.stop_capture("item", resource);
    EXPECT_EQ(posted_after_a_write(), Strings{"3"});
  }
}

TEST(CaptureSample, WhatWaitsInRabbitMqIsDeliveredOnceAndInOrder) {
  Sample sample{"capture-2"};
  sample.config().broker.url = sandbox_variable("XATM_RABBITMQ_URL");
  const std::string folder = XATM_RELEASE_DIR;
  run_checked({"/usr/bin/python3", folder + "/../flex/messages/stock_client.py",
               sample.config().broker.url, "load", folder + "/samples/capture-2/rabbitmq.json"});
  Manager manager{sample.config()};
  for (const char* resource : sample_resources) {
    SCOPED_TRACE(resource);
    sample.database(resource).sql().run("UPDATE item SET amount = 4");
    const flex::MessageOptions options{.poll = 10ms};
    const flex::Outbox outbox{manager, resource, options};
    const auto note_turn = [](Branch& branch, const flex::Delivery& delivery) {
      const auto amount = boost::json::parse(delivery.payload).at_pointer("/new/amount");
      const auto before = branch.query("SELECT COUNT(*) FROM effect")[0][0].as<int>();
      sample_job::add_effect(branch,
                             boost::json::serialize(amount) + " after " + std::to_string(before));
    };
    const flex::Consumer consumer{manager, {resource, "bank", resource}, note_turn, options};
    EXPECT_TRUE(eventually([&] { return sample.effects(resource).size() >= 4; }));
    EXPECT_EQ(sample.effects(resource), (Bag{"1 after 0", "2 after 1", "3 after 2", "4 after 3"}));
  }
  EXPECT_TRUE(exited(sample.xatm({"status"}), 0));
}

}  // namespace
}  // namespace xatm::test
