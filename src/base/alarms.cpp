#include "base/alarms.hpp"

namespace xatm::detail {

Alarms::Alarms() : thread_{[this] { run(); }} {}

Alarms::~Alarms() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_one();
}

void Alarms::run() {
  std::unique_lock lock{mutex_};
  while (!stopping_) {
    const Deadline now = Clock::now();
    if (!pending_.empty() && pending_.begin()->first.first <= now) {
      pending_.extract(pending_.begin()).mapped()();
      continue;
    }
    // An alarm that has since been cancelled still sets the time to wake. Otherwise the next one
    // would have to wake this thread, and that would be every round trip.
    if (wakes_at_ <= now) {
      wakes_at_ = pending_.empty() ? Deadline::max() : pending_.begin()->first.first;
    }
    changed_.wait_until(lock, wakes_at_);
  }
}

Alarm::Alarm(Alarms& alarms, Deadline when, std::function<void()> ring) : alarms_{alarms} {
  const std::lock_guard lock{alarms_.mutex_};
  key_ = {when, ++alarms_.serial_};
  alarms_.pending_.emplace(key_, std::move(ring));
  if (when < alarms_.wakes_at_) {
    alarms_.wakes_at_ = when;
    alarms_.changed_.notify_one();
  }
}

Alarm::~Alarm() {
  const std::lock_guard lock{alarms_.mutex_};
  alarms_.pending_.erase(key_);
}

}  // namespace xatm::detail
