#pragma once

#include <algorithm>
#include <mutex>

#include "base/time.hpp"

namespace xatm::detail {

/// Whether more than one in five of a Manager's serializable transactions have lately ended up at
/// strict. Little then runs in parallel anyway, so for a while the rest may as well begin there.
/// Thread-safe.
class Congestion {
 public:
  [[nodiscard]] bool is_jammed() const {
    const std::lock_guard lock{mutex_};
    return Clock::now() < jammed_until_;
  }

  void note_parallel_commit() {
    const std::lock_guard lock{mutex_};
    score_ = std::max(score_ - 1, 0);
  }

  void note_fallback() {
    const std::lock_guard lock{mutex_};
    score_ = std::min(score_ + weight, limit);
    if (score_ == limit) {
      jammed_until_ = Clock::now() + respite;
    }
  }

 private:
  static constexpr int weight = 4;
  static constexpr int limit = 6 * weight;
  static constexpr Millis respite{1000};

  mutable std::mutex mutex_;
  int score_ = 0;
  Deadline jammed_until_{};
};

}  // namespace xatm::detail
