#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/periodic.hpp"
#include "transaction/release.hpp"

namespace xatm::detail {

/// Reads the replies to phase two for callers who did not wait. Each transaction keeps its turn
/// until then, so `pool_size` bounds the backlog. Thread-safe.
class AsyncPhaseTwo {
 public:
  explicit AsyncPhaseTwo(Coordinator& coordinator) : coordinator_{coordinator} {}
  ~AsyncPhaseTwo() { finish(); }

  /// Each unfinished branch must have been sent its commit.
  void await(Remains remains);
  /// Whether any commit was left to recovery that its caller could not be told of.
  [[nodiscard]] bool has_failed() const { return failed_; }
  /// Reads what is still owed. Once a server has failed to answer, the rest is left to recovery.
  void finish();

 private:
  struct Owed {
    std::shared_ptr<Remains> remains;  ///< Whoever lets go of it last releases it.
    Remains::Branch* branch;
  };
  /// One for each resource, so that a silent server delays no reply from another.
  struct Lane {
    std::deque<Owed> owed;
    std::optional<Periodic> reader;
  };

  void read(Lane& lane) noexcept;

  Coordinator& coordinator_;
  std::mutex mutex_;
  std::map<std::string, Lane> lanes_;
  std::atomic<bool> failed_ = false;
};

/// Manager::wait_for_pending()
[[nodiscard]] bool await_pending(Coordinator& coordinator, Millis patience);

}  // namespace xatm::detail
