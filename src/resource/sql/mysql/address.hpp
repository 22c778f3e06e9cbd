#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace xatm::detail::mysql {

enum class Tls : std::uint8_t {
  disabled,
  preferred,
  required,
  verify_identity,
  verify_by_default,  ///< The same, for another host about which the URL says nothing.
};

/// A mysql:// or mariadb:// URL, decoded.
struct Address {
  std::string host;
  unsigned port = 0;
  std::string socket;
  std::string user;
  std::optional<std::string> password;
  std::string database;
  Tls tls = Tls::preferred;
  std::string ssl_ca;
  std::string ssl_cert;
  std::string ssl_key;
};

/// @throws Error  Errc::config, which never repeats the URL.
[[nodiscard]] Address parse_address(std::string_view url, std::string_view resource);
/// One for each host of "mysql://user@host1:3306,host2:3306/database".
[[nodiscard]] std::vector<Address> parse_addresses(std::string_view url, std::string_view resource);

}  // namespace xatm::detail::mysql
