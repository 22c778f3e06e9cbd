#include "flex/messages/delivery_loop.hpp"

#include <fmt/format.h>

#include "flex/messages/applied.hpp"
#include "flex/rules.hpp"

namespace xatm::detail {
namespace {

/// A parked parcel comes round this often, and is parked again if the log has lost its record.
constexpr Millis parked_reminder = std::chrono::hours{1};

}  // namespace

DeliveryLoop::DeliveryLoop(const Station& station, Route route)
    : station_{station},
      route_{std::move(route)},
      parked_{station, route_.queue, route_.pattern, route_.name},
      membership_{station, route_.queue, parked_},
      pruner_{station, route_.queue, route_.table, parked_, membership_},
      broker_outage_{station, fmt::format("get messages for '{}'", route_.name)},
      delivery_outage_{station, fmt::format("deliver messages for '{}'", route_.name)},
      parking_outage_{station, fmt::format("park a message for '{}'", route_.name)},
      ruling_outage_{station, fmt::format("obey a ruling for '{}'", route_.name)},
      pruning_outage_{station, fmt::format("prune after '{}'", route_.name)} {
  try {
    membership_.join();
  } catch (const Error& error) {
    if (!is_absence(error)) {
      throw;
    }
    broker_outage_.note(error);  // work() joins once the broker is back
  }
  if (station.options().threads == 0) {
    return;
  }
  try {
    workers_.reserve(station.options().threads);
    while (workers_.size() < station.options().threads) {
      workers_.push_back(start_thread([this] { work(); }));
    }
    rulings_.emplace(Millis{0}, [this] { return obey_rulings(); });
    pruning_.emplace(5 * station.options().poll, [this] { return prune(); });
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
  for (std::thread& worker : workers_) {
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
  const flex::MessageOptions& options = station_.options();
  const Millis wait = std::min(options.poll, Millis{500});  // the destructor has to sit it out
  while (rest({})) {
    std::vector<Parcel> parcels;
    Deadline taken;
    insist([&] {
      taken = Clock::now();
      if (auto lent =
              station_.broker().take(route_.queue, membership_.home(), options.patience, wait)) {
        parcels = std::move(*lent);
      } else {
        membership_.join();
      }
    });
    handle(std::move(parcels), taken);
  }
}

void DeliveryLoop::handle(std::vector<Parcel> parcels, Deadline taken) {
  Broker& broker = station_.broker();
  std::vector<Parcel> delivered;
  bool in_time = true;
  for (Parcel& parcel : parcels) {
    const Attempt result = in_time && rest({}) ? attempt(parcel) : Attempt::not_made;
    if (result == Attempt::delivered) {
      delivered.push_back(std::move(parcel));
    } else if (result == Attempt::not_made) {
      insist([&] { broker.postpone(route_.queue, parcel, {}, parcel.attempt); });
    }
    in_time = Clock::now() - taken < station_.options().patience / 2;
  }
  // After a crash before this line they come again, and `deliver` finds that it has nothing to do.
  if (!delivered.empty()) {
    insist([&] { broker.finish(route_.queue, delivered); });
  }
}

DeliveryLoop::Attempt DeliveryLoop::attempt(const Parcel& parcel) {
  // One more than the limit is allowed, since a consumer that died may never have reached it.
  if (parcel.attempt > station_.options().retry.attempts + 1) {
    set_aside(parcel, std::nullopt);
    return Attempt::failed;
  }
  for (;;) {
    try {
      route_.deliver(parcel);
      delivery_outage_.end();
      if (parcel.attempt > 1) {
        parked_.unpark(parcel.id);
      }
      return Attempt::delivered;
    } catch (const NotAttempted& error) {
      if (!rest(delivery_outage_.note(error))) {
        return Attempt::not_made;
      }
      continue;
    } catch (const NotOpen& unsure) {
      if (unsure.standing() == Openness::unjoined) {
        insist([&] { membership_.join(); });
        if (!rest({})) {
          return Attempt::not_made;
        }
        continue;
      }
      if (unsure.standing() == Openness::doubtful) {
        set_aside(parcel,
                  "the broker went back to data older than `keep`, so it may have been applied "
                  "already. Dismiss it if it was, and retry it if not");
      }
      // One that is not open must not be finished: older data may have lent it again since.
    } catch (const std::exception& error) {
      fail(parcel, error.what());
    } catch (...) {
      fail(parcel, "the handler threw something that is not a std::exception");
    }
    return Attempt::failed;
  }
}

void DeliveryLoop::fail(const Parcel& parcel, const std::string& reason) {
  const flex::Retry& retry = station_.options().retry;
  if (parcel.attempt >= retry.attempts) {
    set_aside(parcel, reason);
    return;
  }
  insist([&] {
    station_.broker().postpone(route_.queue, parcel, pause_after(retry, parcel.attempt),
                               parcel.attempt + 1);
  });
}

// The log first: after a crash in between, the parcel comes again when its lease ends. The other
// order would leave it out of sight for an hour.
void DeliveryLoop::set_aside(const Parcel& parcel, const std::optional<std::string>& reason) {
  Millis pause = parked_reminder;
  try {
    if (reason || !parked_.has(parcel.id)) {
      parked_.park(parcel, reason.value_or("its attempts ran out, and the last was not reported: "
                                           "its consumer died, or took longer than `patience`"));
    }
    parking_outage_.end();
  } catch (const std::exception& error) {
    pause = parking_outage_.note(error);
  }
  insist([&] {
    station_.broker().postpone(route_.queue, parcel, pause, station_.options().retry.attempts + 2);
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
  return std::max(station_.options().poll, std::min(10 * took, Millis{30'000}));
}

Millis DeliveryLoop::prune() {
  const flex::MessageOptions& options = station_.options();
  try {
    station_.broker().trim(route_.queue.topic, options.keep);
    const bool more = pruner_.prune_page();
    pruning_outage_.end();
    return more ? Millis{0}
                : std::max(5 * options.poll, std::min(options.keep / 4, Millis{10'000}));
  } catch (const std::exception& error) {
    return pruning_outage_.note(error);
  }
}

}  // namespace xatm::detail
