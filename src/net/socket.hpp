#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <string_view>

#include "base/time.hpp"
#include "base/unique_fd.hpp"
#include "net/endpoint.hpp"

namespace xatm::detail::net {

/// The connection is of no further use. Its owner says which server it led to, and the remedy.
struct Failure : std::runtime_error {
  using runtime_error::runtime_error;
};

/// How long a call may wait.
struct Wait {
  Deadline deadline{};
  /// If set, it is polled, and true brings the deadline forward to now.
  std::function<bool()> interrupted{};
};

/// A TCP connection whose calls end at a deadline, and never raise SIGPIPE. They throw Failure.
class Socket {
 public:
  Socket(const Endpoint& server, Deadline deadline);

  /// Returns 0 once the server has closed its side.
  [[nodiscard]] std::size_t read_some(std::span<char> buffer, const Wait& wait);
  void write(std::string_view bytes, const Wait& wait);

  /// Whether the server has closed it, or has sent something that was not read.
  [[nodiscard]] bool readable() const;

 private:
  /// For after a call that failed: waits until it is worth repeating.
  void await(short event, const Wait& wait) const;

  UniqueFd descriptor_;
};

}  // namespace xatm::detail::net
