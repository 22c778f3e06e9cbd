#pragma once

#include <condition_variable>
#include <functional>
#include <optional>
#include <vector>

#include "base/periodic.hpp"
#include "base/threads.hpp"
#include "flex/messages/parked_deliveries.hpp"
#include "flex/messages/pruning.hpp"

namespace xatm::detail {

/// Thrown by a Route's `deliver` when it could not even begin, for a reason that any message would
/// meet. It costs the message no attempt.
class NotAttempted : public Error {
 public:
  explicit NotAttempted(const Error& reason) : Error{reason} {}
};

/// What a kind of message brings to the loop.
struct Route {
  Queue queue;
  Parked::Pattern pattern = Parked::Pattern::message;
  std::string name;        ///< For the operator.
  std::string_view table;  ///< Where its rows are to be pruned.
  /// Returning finishes the delivery. It must be safe to repeat, and may throw NotOpen.
  std::function<void(const Delivery&)> deliver;
};

/// Takes a queue's deliveries, and delivers, retries or parks each. It also obeys rulings and
/// prunes.
class DeliveryLoop {
 public:
  DeliveryLoop(const MessageContext& context, Route route);
  ~DeliveryLoop() { stop(); }

  [[nodiscard]] const ParkedDeliveries& parked() const { return parked_; }

 private:
  enum class Attempt : std::uint8_t { delivered, failed, not_made };

  void work();
  void handle(std::vector<Delivery> deliveries, Deadline taken);
  [[nodiscard]] Attempt attempt(const Delivery& delivery);
  void fail(const Delivery& delivery, const std::string& reason);
  void set_aside(const Delivery& delivery, const std::optional<std::string>& reason);
  /// Repeats a call to the broker until it succeeds or the loop stops.
  void insist(const std::function<void()>& call);
  /// Returns whether the loop is to go on.
  bool rest(Millis pause);
  void stop();

  [[nodiscard]] Millis obey_rulings();
  [[nodiscard]] Millis prune();

  const MessageContext& context_;
  const Route route_;
  const ParkedDeliveries parked_;
  GroupMember member_;
  RowPruner pruner_;
  Outage broker_outage_;
  Outage delivery_outage_;
  Outage parking_outage_;
  Outage ruling_outage_;
  Outage pruning_outage_;

  std::mutex mutex_;
  std::condition_variable stopped_;
  bool stopping_ = false;
  std::vector<Thread> workers_;
  std::optional<Periodic> rulings_;
  std::optional<Periodic> pruning_;
};

}  // namespace xatm::detail
