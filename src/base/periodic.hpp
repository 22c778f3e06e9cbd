#pragma once

#include <functional>
#include <mutex>

#include "base/threads.hpp"

namespace xatm::detail {

/// A thread that repeats a task, which returns the pause before its next run and must not throw.
class Periodic {
 public:
  static constexpr Millis until_woken = std::chrono::hours{24};

  Periodic(Millis first_pause, std::function<Millis()> task);
  /// Waits for a run that is under way.
  ~Periodic();

  /// Asks for a run that starts after this call, as soon as may be.
  void wake();

 private:
  void run(Millis pause);

  std::function<Millis()> task_;
  std::mutex mutex_;
  Condition changed_;
  bool woken_ = false;
  bool stopping_ = false;
  Thread thread_;
};

}  // namespace xatm::detail
