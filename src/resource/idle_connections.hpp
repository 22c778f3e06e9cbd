#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/idle.hpp"
#include "base/threads.hpp"
#include "resource/participant.hpp"

namespace xatm::detail {

using Opener = std::function<std::unique_ptr<Connection>()>;

/// Idle connections to one resource, all set up alike. A server counts those of every pool against
/// the same limits, so the pools of a job make room for each other. Thread-safe.
class IdleConnections {
 public:
  /// The pools of one job.
  class Group {
    friend class IdleConnections;
    std::mutex mutex_;  ///< Taken before any pool's own.
    std::vector<IdleConnections*> pools_;
  };

  /// Transactions cannot end without xatm's own errands, so those come first.
  enum class Use : bool { transactions, errands };

  IdleConnections(std::shared_ptr<Group> group, const ConnectionSettings& settings,
                  const Participant& participant, Use use);
  ~IdleConnections();

  /// One that the server has not closed and nobody is waiting for, or null.
  [[nodiscard]] std::unique_ptr<Connection> take();

  /// Calls `opener`. While the server is full, closes idle connections of the other pools and calls
  /// it again, or returns one that has been put back meanwhile.
  /// @throws Error  what `opener` does; for a full server, within about `connect_timeout`.
  [[nodiscard]] std::unique_ptr<Connection> open(const Opener& opener);

  void put(std::unique_ptr<Connection> connection);
  /// The same, but closes it if the pool has one to spare already.
  void put_if_needed(std::unique_ptr<Connection> connection);
  void clear() { idle_.clear(); }

 private:
  /// Whether the only connection that this resource's errands have may be closed.
  enum class Reserve : bool { keep, close };

  [[nodiscard]] std::unique_ptr<Connection> await(Millis pause);
  [[nodiscard]] std::size_t spare();
  [[nodiscard]] bool has_queue();
  void make_room(Reserve reserve);

  const std::shared_ptr<Group> group_;
  const ConnectionSettings& settings_;
  const Participant& participant_;
  const Use use_;
  std::mutex mutex_;
  Condition returned_;
  Idle<Connection> idle_{SIZE_MAX};
  std::size_t waiting_ = 0;
};

}  // namespace xatm::detail
