#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace xatm::detail {

/// Connections to one server that wait to be used again. Thread-safe.
template <class Session>
class Idle {
 public:
  /// It closes what would be beyond `most`.
  explicit Idle(std::size_t most) : most_{most} {}
  Idle() : Idle{16} {}

  /// Null if none is left that is still open, beyond `leaving`.
  [[nodiscard]] std::unique_ptr<Session> take(std::size_t leaving = 0) {
    const std::lock_guard lock{mutex_};
    while (sessions_.size() > leaving) {
      auto session = std::move(sessions_.back());
      sessions_.pop_back();
      if (!session->hung_up()) {
        return session;
      }
    }
    return nullptr;
  }

  void put(std::unique_ptr<Session> session) {
    const std::lock_guard lock{mutex_};
    if (sessions_.size() < most_) {
      sessions_.push_back(std::move(session));
    }
  }

  [[nodiscard]] std::size_t size() const {
    const std::lock_guard lock{mutex_};
    return sessions_.size();
  }

  /// For when one has failed: a firewall that dropped it has probably dropped the rest.
  void clear() {
    const std::lock_guard lock{mutex_};
    sessions_.clear();
  }

 private:
  const std::size_t most_;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Session>> sessions_;
};

}  // namespace xatm::detail
