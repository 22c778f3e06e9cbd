#pragma once

#include <functional>
#include <memory>

#include "base/threads.hpp"
#include "log/store.hpp"

namespace xatm::detail {

/// A change may refuse by throwing an Error before it alters anything; the rest of its group goes
/// ahead. It runs on the log's thread under the write lock, so it must wait for nothing else.
using Change = std::function<void(Records&)>;

/// One thread that makes all waiting changes in one commit. Being its own thread, it takes no
/// signal, and lets callers give up when another process is stopped inside the write lock.
class GroupCommit {
  struct Queue;
  struct Withdraw {
    void operator()(Queue* queue) const noexcept;
  };

 public:
  /// Word that a write will probably follow in a moment. It must not outlive the GroupCommit.
  using Notice = std::unique_ptr<Queue, Withdraw>;

  GroupCommit(std::shared_ptr<Store> store, LogSettings settings);
  GroupCommit(const GroupCommit&) = delete;
  GroupCommit& operator=(const GroupCommit&) = delete;
  ~GroupCommit();

  /// A group waits for announced writes to join it, though only for a few milliseconds.
  [[nodiscard]] Notice announce();
  [[nodiscard]] WriteResult write(const Change& change, Notice notice = {});

  /// Makes `change` ahead of the next write, or soon if none comes. A crash or a failed write
  /// drops it, so it must only be tidying.
  void defer(Change change);

 private:
  LogSettings settings_;
  std::shared_ptr<Queue> queue_;  // shared with the thread, which may have to be left behind
  Thread thread_;
};

}  // namespace xatm::detail
