#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <xatm/config.hpp>
#include <xatm/flex/message.hpp>

#include "base/interface.hpp"
#include "base/time.hpp"

namespace xatm::detail {

/// One group's view of one topic.
struct Queue {
  std::string topic;
  std::string group;

  auto operator<=>(const Queue&) const = default;
};

/// One message in one queue. It is open from its first delivery until finish(), and never again.
struct Delivery {
  std::string id{};
  std::string place{};  ///< The broker's own note of where it keeps it.
  std::string payload{};
  std::size_t attempt = 0;
  std::string sender{};   ///< Who may send it again. Empty if nobody keeps it.
  std::int64_t born = 0;  ///< Since when it could be delivered, by the broker's clock.
};

struct Posted {
  std::string id;
  flex::Message message;
};

/// A row of xatm_sent.
struct SentKey {
  std::int64_t seq = 0;
  std::string id{};
};

/// A message from an outbox.
struct Relayed {
  SentKey key;
  flex::Message message;
};

/// Where the broker stood, for one sender.
struct Reading {
  std::string life{};  ///< Changes whenever the broker may have lost anything.
  std::string era{};   ///< Changes with the life, and whenever the sender's receipts are dropped.
  std::int64_t time = 0;
};

/// Some of a sender's messages that every group is done with.
struct FinishedPage {
  std::vector<SentKey> keys;
  /// The groups of the topics that were looked at. One with no name stands for "some of this
  /// topic's messages are finished".
  std::vector<Queue> groups;
};

/// What a group's database says of it.
struct GroupRecord {
  std::string home{};        ///< Sets that database apart from any other.
  std::int64_t pruning = 0;  ///< The broker's number for the last pruning of its rows.
  std::int64_t pruned = 0;   ///< No message that was born later has had its row pruned.
  bool is_new = false;
};

enum class Joined : std::uint8_t {
  in_time,
  late,     ///< It has missed messages, and excuse() has not been called since.
  refused,  ///< The group has another home.
};

enum class Openness : std::uint8_t {
  finished,
  open,
  doubtful,  ///< Open, but only in older data: it may have been finished, and its row pruned.
  unjoined,  ///< Open, and whether it is doubtful is not known until the next join().
};

/// What xatm needs of a broker. Thread-safe. Each call is atomic and safe to repeat; one that
/// throws Error may or may not have taken effect. The broker may lose everything, or all that came
/// after some call. It holds a receipt for each message that a sender keeps, which is lost with it.
class Broker : public Interface {
 public:
  /// Changes when the broker loses its data.
  [[nodiscard]] virtual std::string incarnation() = 0;

  [[nodiscard]] virtual Reading read(const std::string& sender) = 0;
  /// Publishes those that have no receipt. It does nothing unless `era` is the present one.
  /// @throws Error  if the broker is full, even with no messages.
  [[nodiscard]] virtual Reading publish(const std::string& sender, const std::string& era,
                                        std::span<const Relayed> messages) = 0;
  /// Those that have no receipt. Nothing unless `era` is the present one.
  [[nodiscard]] virtual std::optional<std::vector<SentKey>> missing(
      const std::string& sender, const std::string& era, std::span<const SentKey> keys) = 0;
  /// Makes again the groups that it has lost. Returns those that were removed on purpose.
  [[nodiscard]] virtual std::vector<Queue> restore(std::span<const Queue> groups) = 0;
  /// Looks through a page of receipts, unless `life` is past. `cursor` is empty before the first
  /// page and after the last.
  [[nodiscard]] virtual FinishedPage finished(const std::string& sender, const std::string& life,
                                              std::string& cursor) = 0;
  /// Drops the receipts of rows that have been deleted, which begins a new era.
  virtual void forget(const std::string& sender, std::span<const SentKey> keys) = 0;
  /// Records that all which the sender sent before `since`, and still keeps, has a receipt. It does
  /// nothing if that life is past.
  virtual void vouch(const std::string& sender, const Reading& since) = 0;

  /// Keeps a message from its topic, as an open delivery that `checks` delivers after `patience`.
  /// Its sender is TOPIC/GROUP of `checks`.
  virtual void store_half(const Queue& checks, const Posted& half, Millis patience) = 0;
  /// Publishes it and finishes the delivery, if that is open.
  virtual void commit_half(const Queue& checks, const std::string& id) = 0;

  /// Creates the group, at the topic's oldest message, if it is missing. It is needed once in each
  /// of the broker's lives.
  [[nodiscard]] virtual Joined join(const Queue& queue, const GroupRecord& record) = 0;
  virtual void excuse(const Queue& queue) = 0;
  /// Lends deliveries for `lease`, after which they are delivered again. With none to lend, it
  /// waits until there may be, or for about `wait`, and returns none. Nothing if join() is needed.
  [[nodiscard]] virtual std::optional<std::vector<Delivery>> take(const Queue& queue,
                                                                  const std::string& home,
                                                                  Millis lease, Millis wait) = 0;
  virtual void finish(const Queue& queue, std::span<const Delivery> deliveries) = 0;
  /// Gives a delivery back, to be delivered after `pause` as attempt number `next`, unless it has
  /// been lent again since.
  virtual void postpone(const Queue& queue, const Delivery& delivery, Millis pause,
                        std::size_t next) = 0;
  /// Starts an open delivery's attempts afresh. Makes it anew if `incarnation` is past.
  virtual void revive(const Queue& queue, const Delivery& delivery,
                      const std::string& incarnation) = 0;
  [[nodiscard]] virtual Openness standing(const Queue& queue, const Delivery& delivery) = 0;
  /// For each delivery, which needs no payload, whether the broker or its sender may deliver it
  /// again.
  [[nodiscard]] virtual std::vector<bool> may_return(const Queue& queue,
                                                     std::span<const Delivery> deliveries) = 0;
  /// Numbers a pruning of the group's rows, higher than any before. Nothing if join() is needed.
  [[nodiscard]] virtual std::optional<std::int64_t> begin_pruning(const Queue& queue) = 0;
  /// Drops messages older than `keep` that no group has yet to take or to answer for.
  virtual void trim(const std::string& topic, Millis keep) = 0;
};

/// When a message came to that place, by the broker's clock; 0 if it is not in a topic.
[[nodiscard]] std::int64_t time_of_place(std::string_view place);

/// The configuration's broker, confined to `space`. It connects at its first use.
/// @throws Error  Errc::config.
[[nodiscard]] std::unique_ptr<Broker> make_broker(const Config& config, const std::string& space);

}  // namespace xatm::detail
