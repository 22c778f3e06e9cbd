#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "lock/etcd/cluster.hpp"
#include "net/stream.hpp"

namespace xatm::detail::locks::etcd {

using net::TlsContext;

struct Post {
  std::string path{};
  std::string json{};
  std::string token{};
  Deadline deadline{};
  /// If not 0, the reply is a stream, and is read only until it has this many lines.
  std::size_t lines = 0;
  /// If set, it is polled, and true brings the deadline forward to now.
  std::function<bool()> interrupted{};
};

/// One connection, used by one thread at a time, and of no use once it has thrown.
class Http {
 public:
  /// @throws Error  Errc::unreachable.
  Http(const Member& member, const TlsContext& tls, Deadline deadline);

  /// The reply's body, whatever its status.
  /// @throws Error  Errc::connection_lost.
  std::string post(const Post& post);

  [[nodiscard]] bool hung_up() const;

 private:
  std::string server_;
  std::optional<net::Stream> stream_;
};

}  // namespace xatm::detail::locks::etcd
