#include "flex/messages/delivery_loop.hpp"

#include <fmt/format.h>

#include "flex/messages/applied.hpp"
#include "flex/rules.hpp"

namespace xatm::detail {
namespace {

/// A parked delivery comes round this often, and is parked again if the log has lost its record.
constexpr Millis parked_reminder = std::chrono::hours{1};

}  // namespace

DeliveryLoop::DeliveryLoop(const MessageContext& context, Route route)
    : context_{context},
      route_{std::move(route)},
      parked_{context, route_.queue, route_.pattern, route_.name},
      member_{context, route_.queue, parked_},
      pruner_{context, route_.queue, route_.table, parked_, member_},
      broker_outage_{context, fmt::format("get messages for '{}'", route_.name)},
      delivery_outage_{context, fmt::format("deliver messages for '{}'", route_.name)},
      parking_outage_{context, fmt::format("park a message for '{}'", route_.name)},
      ruling_outage_{context, fmt::format("obey a ruling for '{}'", route_.name)},
      pruning_outage_{context, fmt::format("prune after '{}'", route_.name)} {
  try {
    member_.join();
  } catch (const Error& error) {
    if (!is_absence(error)) {
      throw;
    }
    broker_outage_.note(error);  // work() joins once the broker is back
  }
  if (context.options().threads == 0) {
    return;
  }
  try {
    workers_.reserve(context.options().threads);
    while (workers_.size() < context.options().threads) {
      workers_.emplace_back([this] { work(); });
    }
    rulings_.emplace(Millis{0}, [this] { return obey_rulings(); });
    pruning_.emplace(5 * context.options().poll, [this] { return prune(); });
  } catch (...) {
    stop();
    throw;
  }
}

void DeliveryLoop::stop() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  stopped_.notify_all();
  for (Thread& worker : workers_) {
    worker.join();
  }
}

bool DeliveryLoop::rest(Millis pause) {
  std::unique_lock lock{mutex_};
  return !(pause > Millis{0} ? stopped_.wait_for(lock, pause, [this] { return stopping_; })
                             : stopping_);
}

// Whatever is given up on here comes again when its lease ends.
void DeliveryLoop::insist(const std::function<void()>& call) {
  for (;;) {
    try {
      call();
      broker_outage_.end();
      return;
    } catch (const std::exception& error) {
      if (!rest(broker_outage_.note(error))) {
        return;
      }
    }
  }
}

void DeliveryLoop::work() {
  const flex::MessageOptions& options = context_.options();
  const Millis wait = std::min(options.poll, Millis{500});  // the destructor has to sit it out
  while (rest({})) {
    std::vector<Delivery> deliveries;
    Deadline taken;
    insist([&] {
      taken = Clock::now();
      if (auto lent =
              context_.broker().take(route_.queue, member_.home(), options.patience, wait)) {
        deliveries = std::move(*lent);
      } else {
        member_.join();
      }
    });
    handle(std::move(deliveries), taken);
  }
}

void DeliveryLoop::handle(std::vector<Delivery> deliveries, Deadline taken) {
  Broker& broker = context_.broker();
  std::vector<Delivery> delivered;
  bool in_time = true;
  for (Delivery& delivery : deliveries) {
    const Attempt result = in_time && rest({}) ? attempt(delivery) : Attempt::not_made;
    if (result == Attempt::delivered) {
      delivered.push_back(std::move(delivery));
    } else if (result == Attempt::not_made) {
      insist([&] { broker.postpone(route_.queue, delivery, {}, delivery.attempt); });
    }
    in_time = Clock::now() - taken < context_.options().patience / 2;
  }
  // After a crash before this line they come again, and `deliver` finds that it has nothing to do.
  if (!delivered.empty()) {
    insist([&] { broker.finish(route_.queue, delivered); });
  }
}

DeliveryLoop::Attempt DeliveryLoop::attempt(const Delivery& delivery) {
  // One more than the limit is allowed, since a consumer that died may never have reached it.
  if (delivery.attempt > context_.options().retry.attempts + 1) {
    set_aside(delivery, std::nullopt);
    return Attempt::failed;
  }
  for (;;) {
    try {
      route_.deliver(delivery);
      delivery_outage_.end();
      if (delivery.attempt > 1) {
        parked_.unpark(delivery.id);
      }
      return Attempt::delivered;
    } catch (const NotAttempted& error) {
      if (!rest(delivery_outage_.note(error))) {
        return Attempt::not_made;
      }
      continue;
    } catch (const NotOpen& unsure) {
      if (unsure.standing() == Openness::unjoined) {
        insist([&] { member_.join(); });
        if (!rest({})) {
          return Attempt::not_made;
        }
        continue;
      }
      if (unsure.standing() == Openness::doubtful) {
        set_aside(delivery,
                  "the broker went back to data older than `keep`, so it may have been applied "
                  "already. Dismiss it if it was, and retry it if not");
      }
      // One that is not open must not be finished: older data may have lent it again since.
    } catch (const std::exception& error) {
      fail(delivery, error.what());
    } catch (...) {
      fail(delivery, "the handler threw something that is not a std::exception");
    }
    return Attempt::failed;
  }
}

void DeliveryLoop::fail(const Delivery& delivery, const std::string& reason) {
  const flex::Retry& retry = context_.options().retry;
  if (delivery.attempt >= retry.attempts) {
    set_aside(delivery, reason);
    return;
  }
  insist([&] {
    context_.broker().postpone(route_.queue, delivery, pause_after(retry, delivery.attempt),
                               delivery.attempt + 1);
  });
}

// The log first: after a crash in between, the delivery comes again when its lease ends. The other
// order would leave it out of sight for an hour.
void DeliveryLoop::set_aside(const Delivery& delivery, const std::optional<std::string>& reason) {
  Millis pause = parked_reminder;
  try {
    if (reason || !parked_.has(delivery.id)) {
      parked_.park(delivery, reason.value_or("its attempts ran out, and the last was not reported: "
                                             "its consumer died, or took longer than `patience`"));
    }
    parking_outage_.end();
  } catch (const std::exception& error) {
    pause = parking_outage_.note(error);
  }
  insist([&] {
    context_.broker().postpone(route_.queue, delivery, pause,
                               context_.options().retry.attempts + 2);
  });
}

Millis DeliveryLoop::obey_rulings() {
  const Deadline began = Clock::now();
  try {
    parked_.obey_rulings();
    ruling_outage_.end();
  } catch (const std::exception& error) {
    return ruling_outage_.note(error);
  }
  // However much is parked, looking through it takes a small share of the time.
  const Millis took = std::chrono::ceil<Millis>(Clock::now() - began);
  return std::max(context_.options().poll, std::min(10 * took, Millis{30'000}));
}

Millis DeliveryLoop::prune() {
  const flex::MessageOptions& options = context_.options();
  try {
    context_.broker().trim(route_.queue.topic, options.keep);
    const bool more = pruner_.prune_page();
    pruning_outage_.end();
    return more ? Millis{0}
                : std::max(5 * options.poll, std::min(options.keep / 4, Millis{10'000}));
  } catch (const std::exception& error) {
    return pruning_outage_.note(error);
  }
}

}  // namespace xatm::detail
