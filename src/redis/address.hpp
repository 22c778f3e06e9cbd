#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/stream.hpp"

namespace xatm::detail::redis {

struct Address {
  std::string host{};
  std::uint16_t port = 0;
  std::string user{};
  std::optional<std::string> password{};
  unsigned database = 0;
  net::TlsContext tls{};
};

/// Reads redis[s]://[[user]:password@]host[:port][/database][?parameters].
/// @throws Error  Errc::config, which never shows the URL.
[[nodiscard]] Address parse_address(std::string_view url);

/// The same for several servers, each written without the scheme. Parameters hold for them all.
[[nodiscard]] std::vector<Address> parse_addresses(net::Scheme scheme,
                                                   const std::vector<std::string>& servers);

}  // namespace xatm::detail::redis
