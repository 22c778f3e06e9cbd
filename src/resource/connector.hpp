#pragma once

#include <exception>
#include <list>
#include <mutex>

#include "base/threads.hpp"
#include "resource/idle_connections.hpp"

namespace xatm::detail {

/// Opens a pool's connections for callers who have a deadline. The client libraries cannot be
/// interrupted while they connect, so that happens on another thread. A connection that comes too
/// late goes to the pool. Thread-safe.
class Connector {
 public:
  /// At most `most` threads connect at once.
  Connector(IdleConnections& idle, std::size_t most) : idle_{idle}, most_{most} {}
  ~Connector() { finish(); }

  /// As IdleConnections::open(), but null if the deadline comes first. All that `opener` uses must
  /// live until finish() has returned.
  [[nodiscard]] std::unique_ptr<Connection> open(Opener opener, Deadline deadline);

  /// Waits for the attempts that their callers gave up on.
  void finish() noexcept;

 private:
  struct Attempt {
    bool done = false;
    bool awaited = true;
    std::unique_ptr<Connection> connection;
    std::exception_ptr failure;
    std::optional<Thread> thread;
  };

  void run(Attempt& attempt, const Opener& opener);
  /// Joins the threads whose results are no longer wanted, and returns how many attempts are left.
  std::size_t sweep_locked();

  IdleConnections& idle_;
  const std::size_t most_;
  std::mutex mutex_;
  Condition changed_;
  std::list<Attempt> attempts_;
};

}  // namespace xatm::detail
