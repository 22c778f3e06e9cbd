#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "base/idle.hpp"
#include "redis/connection.hpp"

namespace xatm::detail::locks::on_redis {

using redis::Address;
using redis::Command;
using redis::Connection;
using redis::Response;

/// `info` is the server's answer to INFO.
/// @throws Error  Errc::unsuitable_server.
void require_fit_for_locks(const Address& address, const std::string& info);

/// The independent servers of a lock, of which a majority decides. Thread-safe.
class Nodes {
 public:
  Nodes(const std::vector<Address>& addresses, Millis timeout);

  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] std::size_t quorum() const { return size() / 2 + 1; }

  /// @throws Error  also if a new connection finds the server unfit to keep locks.
  Response call(std::size_t node, const Command& command, Millis blocking = {});

  /// Calls `ask` for each node in turn, whether or not it fails for some. Returns how many failed.
  /// @throws Error  if it fails for so many that no majority is left, or for a wrong configuration.
  std::size_t ask_each(const std::function<void(std::size_t node)>& ask) const;

 private:
  struct Node {
    Address address{};
    Idle<Connection> idle{};
    std::string run_id{};  ///< Guarded by `mutex_`.
  };

  [[nodiscard]] std::unique_ptr<Connection> connect(Node& node);

  const Millis timeout_;
  std::deque<Node> nodes_;
  std::mutex mutex_;
};

}  // namespace xatm::detail::locks::on_redis
