#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>
#include <xatm/error.hpp>

#include "base/time.hpp"
#include "redis/address.hpp"

struct redisReader;  // NOLINT(readability-identifier-naming)

namespace xatm::detail::redis {

using Command = std::vector<std::string>;

/// A string, a number or an array. Nil leaves all three empty.
struct Response {
  std::string text{};
  std::int64_t number = 0;
  std::vector<Response> items{};
};

struct Timeouts {
  Millis connect;
  Millis reply;
};

/// One session on a Redis server, used by one thread at a time. It never reconnects.
class Connection {
 public:
  /// Connects, logs in and selects the database.
  /// @throws Error  Errc::unreachable, Errc::connection_lost or Errc::access_denied.
  Connection(const Address& address, Timeouts timeouts);

  /// `blocking` is how long the command itself asks the server to wait.
  /// @throws Error  Errc::connection_lost if it may or may not have run; else the server's refusal,
  ///                with its first word as the server's code.
  Response call(const Command& command, Millis blocking = {});

  /// Whether it is of no further use, as far as can be told without sending anything.
  [[nodiscard]] bool hung_up() const;

 private:
  struct Free {
    void operator()(redisReader* reader) const noexcept;
  };

  void log_in(const Address& address);
  [[nodiscard]] Error lost(std::string_view detail);
  [[nodiscard]] Error refusal(const std::string& message) const;

  std::string server_;  ///< Host and port, for messages.
  Millis reply_timeout_;
  std::optional<net::Stream> stream_;
  std::unique_ptr<redisReader, Free> reader_;
};

}  // namespace xatm::detail::redis
