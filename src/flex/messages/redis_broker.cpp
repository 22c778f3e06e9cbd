#include <fmt/format.h>

#include <thread>

#include "base/text.hpp"
#include "flex/messages/broker.hpp"
#include "flex/messages/lag.hpp"
#include "flex/messages/redis_pool.hpp"
#include "flex/messages/redis_scripts.hpp"

namespace xatm::detail {
namespace {

std::string millis_text(Millis time) { return std::to_string(time.count()); }

void add_words(redis::Command& command, std::initializer_list<std::string_view> words) {
  command.insert(command.end(), words.begin(), words.end());
}

std::string with_survey(std::string_view script) {
  return fmt::format("{}{}", lua::surveying, script);
}

std::int64_t number_in(std::string_view text) {
  return parse_number<std::int64_t>(text).value_or(0);
}

Reading reading_in(const redis::Response& reply) {
  return {reply.items.at(0).text, reply.items.at(1).text, reply.items.at(2).number};
}

class RedisBroker final : public Broker {
 public:
  RedisBroker(redis::Address address, redis::Timeouts timeouts, const std::string& space)
      : pool_{std::move(address), timeouts, fmt::format("xatm:{}:", space)} {}

  std::string incarnation() override { return run(lua::incarnation, {}, {}).text; }

  Reading read(const std::string& sender) override {
    return reading_in(run(lua::read, {sender, {}}, {}));
  }

  Reading publish(const std::string& sender, const std::string& era,
                  std::span<const Relayed> messages) override {
    redis::Command command = pool_.script(lua::publish, sender, {}, RedisPool::WhenFull::refuse);
    command.push_back(era);
    for (const auto& [key, message] : messages) {
      add_words(command, {std::to_string(key.seq), key.id, message.topic, message.payload,
                          millis_text(message.delay)});
    }
    return reading_in(pool_.call(command));
  }

  std::optional<std::vector<SentKey>> missing(const std::string& sender, const std::string& era,
                                              std::span<const SentKey> keys) override {
    std::vector<SentKey> lost;
    if (keys.empty()) {
      return lost;
    }
    redis::Command command = pool_.script(lua::missing, sender, {});
    command.push_back(era);
    for (const SentKey& key : keys) {
      command.push_back(key.id);
    }
    const auto receipts = pool_.call(command).items;
    if (receipts.empty()) {
      return std::nullopt;
    }
    for (std::size_t at = 0; at < keys.size(); ++at) {
      if (receipts.at(at).text.empty()) {
        lost.push_back(keys[at]);
      }
    }
    return lost;
  }

  std::vector<Queue> restore(std::span<const Queue> groups) override {
    redis::Command command = pool_.script(with_survey(lua::restore), {}, {});
    for (const Queue& queue : groups) {
      add_words(command, {queue.topic, queue.group});
    }
    std::vector<Queue> removed;
    for (const redis::Response& index : pool_.call(command).items) {
      removed.push_back(groups[static_cast<std::size_t>(index.number)]);
    }
    return removed;
  }

  FinishedPage finished(const std::string& sender, const std::string& life,
                        std::string& cursor) override {
    const auto reply =
        run(with_survey(lua::finished), {sender, {}}, {life, cursor.empty() ? "0" : cursor}).items;
    cursor = reply.at(0).text == "0" ? "" : reply.at(0).text;
    FinishedPage page;
    const auto& keys = reply.at(1).items;
    for (std::size_t at = 0; at + 1 < keys.size(); at += 2) {
      page.keys.push_back({number_in(keys[at].text), keys[at + 1].text});
    }
    const auto& groups = reply.at(2).items;
    for (std::size_t at = 0; at + 1 < groups.size(); at += 2) {
      page.groups.push_back({groups[at].text, groups[at + 1].text});
    }
    return page;
  }

  void forget(const std::string& sender, std::span<const SentKey> keys) override {
    redis::Command command = pool_.script(lua::forget, sender, {});
    for (const SentKey& key : keys) {
      command.push_back(key.id);
    }
    pool_.call(command);
  }

  void vouch(const std::string& sender, const Reading& since) override {
    run(lua::vouch, {sender, {}}, {since.life, std::to_string(since.time)});
  }

  void store_half(const Queue& checks, const Posted& half, Millis patience) override {
    redis::Command command =
        pool_.script(lua::store_half, checks.topic, checks.group, RedisPool::WhenFull::refuse);
    add_words(command, {half.id, half.message.topic, half.message.payload,
                        millis_text(half.message.delay), millis_text(patience)});
    pool_.call(command);
  }

  void commit_half(const Queue& checks, const std::string& id) override {
    run(lua::commit_half, checks, {id});
  }

  Joined join(const Queue& queue, const GroupRecord& record) override {
    return static_cast<Joined>(run(with_survey(lua::join), queue,
                                   {record.home, std::to_string(record.pruning),
                                    std::to_string(record.pruned), record.is_new ? "1" : "0"})
                                   .number);
  }

  void excuse(const Queue& queue) override { run(lua::excuse, queue, {}); }

  std::optional<std::vector<Delivery>> take(const Queue& queue, const std::string& home,
                                            Millis lease, Millis wait) override {
    std::vector<redis::Response> reply;
    try {
      reply = run(lua::take, queue, {millis_text(lease), millis_text(wait), home}).items;
    } catch (const Error& error) {
      if (error.server_code() != "NOGROUP") {
        throw;
      }
    }
    if (reply.empty()) {
      return std::nullopt;
    }
    std::vector<Delivery> deliveries;
    for (std::size_t at = 2; at + 5 < reply.size(); at += 6) {
      deliveries.push_back({.id = std::move(reply[at].text),
                            .place = std::move(reply[at + 1].text),
                            .payload = std::move(reply[at + 2].text),
                            .attempt = static_cast<std::size_t>(reply[at + 5].number),
                            .sender = std::move(reply[at + 3].text),
                            .born = number_in(reply[at + 4].text)});
    }
    if (deliveries.empty()) {
      wait_for_entry(queue.topic, reply.at(0).text, Millis{reply.at(1).number});
    }
    return deliveries;
  }

  void finish(const Queue& queue, std::span<const Delivery> deliveries) override {
    redis::Command command = pool_.script(lua::finish, queue.topic, queue.group);
    for (const Delivery& delivery : deliveries) {
      add_words(command, {delivery.id, delivery.place});
    }
    pool_.call(command);
  }

  void postpone(const Queue& queue, const Delivery& delivery, Millis pause,
                std::size_t next) override {
    run(lua::postpone, queue,
        {delivery.id, delivery.place, std::to_string(delivery.attempt), millis_text(pause),
         std::to_string(next - 1)});
  }

  void revive(const Queue& queue, const Delivery& delivery,
              const std::string& incarnation) override {
    run(lua::revive, queue,
        {delivery.id, delivery.place, delivery.payload, incarnation, delivery.sender});
  }

  Openness standing(const Queue& queue, const Delivery& delivery) override {
    return static_cast<Openness>(
        run(lua::standing, queue, {delivery.id, delivery.place, std::to_string(delivery.born)})
            .number);
  }

  std::vector<bool> may_return(const Queue& queue, std::span<const Delivery> deliveries) override {
    redis::Command command = pool_.script(with_survey(lua::may_return), queue.topic, queue.group);
    for (const Delivery& delivery : deliveries) {
      add_words(command, {delivery.id, delivery.place, delivery.sender});
    }
    std::vector<bool> answers;
    for (const redis::Response& answer : pool_.call(command).items) {
      answers.push_back(answer.number != 0);
    }
    return answers;
  }

  std::optional<std::int64_t> begin_pruning(const Queue& queue) override {
    const std::int64_t number = run(lua::begin_pruning, queue, {}).number;
    return number == 0 ? std::nullopt : std::optional{number};
  }

  void trim(const std::string& topic, Millis keep) override {
    run(with_survey(lua::trim), {topic, {}}, {millis_text(keep)});
  }

 private:
  redis::Response run(std::string_view script, const Queue& queue,
                      std::initializer_list<std::string_view> words) {
    redis::Command command = pool_.script(script, queue.topic, queue.group);
    add_words(command, words);
    return pool_.call(command);
  }

  void wait_for_entry(const std::string& topic, const std::string& after, Millis wait) {
    // An idle Redis notices timeouts only ten times a second, which would stretch short pauses.
    if (wait <= Millis{20}) {
      std::this_thread::sleep_for(wait);
      return;
    }
    pool_.call({"XREAD", "COUNT", "1", "BLOCK", millis_text(wait), "STREAMS",
                pool_.prefix() + "topic:" + topic, after},
               wait);
  }

  RedisPool pool_;
};

}  // namespace

std::int64_t time_of_place(std::string_view place) {
  return number_in(place.substr(0, place.find('-')));
}

std::unique_ptr<Broker> make_broker(const Config& config, const std::string& space) {
  if (config.broker.url.empty()) {
    throw Error{Errc::config, "messages need a broker, and the configuration has none",
                "add a [broker] table with url = \"redis://host:port\""};
  }
  return std::make_unique<RedisBroker>(
      broker_address(config), redis::Timeouts{config.connect_timeout, config.reply_timeout}, space);
}

}  // namespace xatm::detail
