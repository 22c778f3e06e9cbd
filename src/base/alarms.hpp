#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "base/threads.hpp"

namespace xatm::detail {

/// One thread that calls functions at their deadlines. Setting and cancelling an alarm wakes
/// nobody unless it is the earliest, so every round trip can afford one.
class Alarms {
 public:
  Alarms();
  ~Alarms();

 private:
  friend class Alarm;
  using Key = std::pair<Deadline, std::uint64_t>;

  void run();

  std::mutex mutex_;
  Condition changed_;
  std::map<Key, std::function<void()>> pending_;
  std::uint64_t serial_ = 0;
  Deadline wakes_at_ = Deadline::max();
  bool stopping_ = false;
  Thread thread_;
};

/// Once the destructor has returned, `ring` has either finished or will never start. It must not
/// block, throw, or set or cancel an alarm.
class Alarm {
 public:
  Alarm(Alarms& alarms, Deadline when, std::function<void()> ring);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

 private:
  Alarms& alarms_;
  Alarms::Key key_;
};

}  // namespace xatm::detail
