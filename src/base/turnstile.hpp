#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>

#include "base/threads.hpp"

namespace xatm::detail {

/// A semaphore that serves in order of arrival, so that nobody starves.
class Turnstile {
 public:
  struct Leave {
    void operator()(Turnstile* turnstile) const noexcept { turnstile->leave(); }
  };
  using Turn = std::unique_ptr<Turnstile, Leave>;

  explicit Turnstile(std::size_t turns) : free_{turns} {}

  /// Null if the deadline comes first.
  [[nodiscard]] Turn enter(Deadline deadline = Deadline::max()) {
    std::unique_lock lock{mutex_};
    if (free_ > 0) {
      --free_;
      return Turn{this};
    }
    Waiter waiter;
    const auto place = queue_.insert(queue_.end(), &waiter);
    if (!waiter.wake.wait_until(lock, deadline, [&] { return waiter.admitted; })) {
      queue_.erase(place);
      return nullptr;
    }
    return Turn{this};
  }

 private:
  struct Waiter {
    Condition wake;
    bool admitted = false;
  };

  void leave() noexcept {
    const std::lock_guard lock{mutex_};
    if (queue_.empty()) {
      ++free_;
      return;
    }
    queue_.front()->admitted = true;
    queue_.front()->wake.notify_one();
    queue_.pop_front();
  }

  std::mutex mutex_;
  std::size_t free_;
  std::list<Waiter*> queue_;
};

}  // namespace xatm::detail
