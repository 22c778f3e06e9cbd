#include "flex/messages/fixture.hpp"

#include <fmt/format.h>

#include "extension/services.hpp"

namespace xatm::test {

MessageFixture::MessageFixture() {
  rig.config().broker.url = fmt::format("redis://:{}@127.0.0.1:{}",
                                        sandbox_variable("XATM_ADMIN_PASSWORD"), broker.port());
}

bool MessageFixture::arrives(int number) {
  return eventually([&] { return received(number) == 1; });
}

std::int64_t MessageFixture::rows(Database& database, const std::string& table) {
  return database.sql().number("SELECT COUNT(*) FROM " + table);
}

flex::Consumer MessageFixture::bank(const flex::MessageOptions& options) {
  return {manager(), payments_to(to()), receive_payment, options};
}

flex::Consumer MessageFixture::listener(const std::string& topic, const std::string& group,
                                        Sightings<std::string>& payloads,
                                        const flex::MessageOptions& options) {
  return {manager(),
          {topic, group, to()},
          [&payloads](Branch&, const flex::Delivery& delivery) { payloads.add(delivery.payload); },
          options};
}

void MessageFixture::post(const flex::Outbox& outbox, const flex::Message& message) {
  manager().run([&](Transaction& tx) { outbox.post(tx.on(from()), message); });
}

detail::redis::Response MessageFixture::redis(const detail::redis::Command& command) {
  return detail::redis::Connection{detail::redis::parse_address(sandbox_variable("XATM_REDIS_URL")),
                                   {patience, patience}}
      .call(command);
}

std::string MessageFixture::key(const std::string& name) {
  return fmt::format("xatm:{}:{}", rig.config().name, name);
}

std::size_t MessageFixture::held() {
  return redis({"KEYS", key("held:*")}).items.size() +
         redis({"KEYS", key("delayed:*")}).items.size();
}

bool MessageFixture::drains() {
  const std::string receipts = key(fmt::format("receipts:{}/{}", rig.config().name, from()));
  return eventually([&] {
    return rows(payer(), "xatm_outbox") == 0 &&
           rows(payer(), "xatm_sent WHERE seq > 0") == redis({"HLEN", receipts}).number;
  });
}

bool MessageFixture::all_released() {
  return eventually([&] {
    return rows(payer(), "xatm_outbox") == 0 && rows(payer(), "xatm_sent") == 0 &&
           redis({"KEYS", key("receipts:*")}).items.empty();
  });
}

void MessageFixture::start_empty(ServerControl& server) {
  server.start(
      {"--appenddirname",
       fmt::format("empty-{}", std::chrono::system_clock::now().time_since_epoch().count())});
}

void MessageFixture::lose_brokers_data() {
  redis({"EVAL", "return redis.call('DEL', unpack(redis.call('KEYS', ARGV[1])))", "0", key("*")});
}

std::map<std::string, detail::Parked> MessageFixture::parked() {
  return detail::Services{manager()}.records().read(
      [](const detail::Records& records) { return detail::tables::parked.all(records); });
}

void MessageFixture::rule(detail::Parked::Ruling ruling) {
  detail::Services{manager()}.records().write([&](detail::Records& records) {
    for (auto [id, work] : detail::tables::parked.all(records)) {
      work.ruling = ruling;
      detail::tables::parked.put(records, id, work);
    }
  });
}

std::function<bool(std::string_view)> commit_after(std::string text) {
  return [text = std::move(text), seen = false](std::string_view message) mutable {
    seen = seen || contains(message, text);
    return seen && contains(message, "COMMIT") && !contains(message, "COMMITTED");
  };
}

}  // namespace xatm::test
