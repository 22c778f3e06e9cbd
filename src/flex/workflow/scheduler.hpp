#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/threads.hpp"
#include "base/time.hpp"
#include "protocol/ids.hpp"

namespace xatm::detail {

/// Calls a task for each run when its time comes, never twice at once for one run. Threads are
/// started as they are needed, so that a slow task does not delay the next. Thread-safe.
class Scheduler {
 public:
  /// `task` must not throw.
  Scheduler(std::size_t most_threads, std::function<void(const TxId&)> task);
  ~Scheduler();

  /// If the run is listed already, the earlier time stands.
  void add(const TxId& id, Deadline when);
  void remove(const TxId& id);
  /// Waits for the tasks that are under way, and starts no more.
  void stop();

 private:
  void enqueue(const TxId& id, Deadline when);
  void find_watcher();
  void work();
  [[nodiscard]] std::optional<TxId> await_next(std::unique_lock<std::mutex>& lock);

  std::size_t most_threads_;
  std::function<void(const TxId&)> task_;

  std::mutex mutex_;
  std::map<TxId, Deadline> listed_;
  std::set<std::pair<Deadline, TxId>> queue_;  ///< Those listed that are not running.
  std::set<TxId> running_;
  // One idle thread watches the clock, and the others sleep until it takes a task.
  std::optional<Deadline> watched_until_;
  std::condition_variable earlier_;
  std::condition_variable vacancy_;
  bool stopping_ = false;
  std::vector<Thread> threads_;
};

}  // namespace xatm::detail
