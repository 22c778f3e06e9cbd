#pragma once

#include <cstddef>
#include <memory>

#include "base/runtime.hpp"

// Threads and waits, on the Runtime. Hold no mutex while waiting for anything else: use a
// Turnstile.

namespace xatm::detail {

class Condition {
 public:
  /// Returns what `ready` last did.
  template <class Ready>
  bool wait_until(std::unique_lock<std::mutex>& lock, Deadline deadline, const Ready& ready) {
    while (!ready()) {
      if (Clock::now() >= deadline) {
        return false;
      }
      wait_until(lock, deadline);
    }
    return true;
  }
  template <class Ready>
  bool wait_for(std::unique_lock<std::mutex>& lock, Millis patience, const Ready& ready) {
    return wait_until(lock, Clock::now() + patience, ready);
  }
  /// It may return early.
  void wait_until(std::unique_lock<std::mutex>& lock, Deadline deadline) {
    Runtime::current().wait(variable_, lock, deadline);
  }

  void notify_one() noexcept { Runtime::current().wake(variable_, Runtime::Waiters::one); }
  void notify_all() noexcept { Runtime::current().wake(variable_, Runtime::Waiters::all); }

 private:
  std::condition_variable variable_;
};

/// Opens once. It must outlive open(), even if a waiter has already gone on.
class Latch {
 public:
  void open() noexcept;
  /// Returns whether it is open.
  bool wait_until(Deadline deadline);

 private:
  std::mutex mutex_;
  Condition opened_;
  bool open_ = false;
};

/// A thread that takes no signal, so that the job's own handlers and masks see them all.
class Thread {
 public:
  explicit Thread(std::function<void()> body);
  Thread(Thread&&) noexcept = default;
  ~Thread() { join(); }

  /// Leaves it behind if it has not ended by `deadline`.
  void join(Deadline deadline = Deadline::max()) noexcept;

 private:
  std::shared_ptr<Latch> ended_ = std::make_shared<Latch>();
  std::thread native_;
};

/// Calls body(0) to body(count - 1), all at once, and rethrows the first exception.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& body);

void sleep_until(Deadline deadline);

}  // namespace xatm::detail
