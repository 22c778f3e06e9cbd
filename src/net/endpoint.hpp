#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace xatm::detail::net {

struct Endpoint {
  std::string host{};
  std::uint16_t port = 0;
};

/// Host and port, for messages.
[[nodiscard]] std::string to_string(const Endpoint& endpoint);

/// Paths of PEM files. With no `ca`, the system's authorities are trusted.
struct TlsFiles {
  std::string ca{};
  std::string cert{};
  std::string key{};
};

/// A URL's scheme, which has a further "s" for TLS.
struct Scheme {
  std::string_view name;  ///< Without that letter.
  bool has_tls = false;

  /// Nothing unless `url` begins with `name`:// or `name`s://.
  [[nodiscard]] static std::optional<Scheme> of(std::string_view url, std::string_view name);
  [[nodiscard]] std::string prefix() const;
};

using UrlParameters = std::map<std::string, std::string>;

/// Reads ca, cert and key for a scheme with TLS. One without must stay on loopback, or have
/// tls=off.
/// @throws Error  Errc::config, which never shows a password.
[[nodiscard]] std::optional<TlsFiles> choose_tls(Scheme scheme, UrlParameters parameters,
                                                 const std::vector<Endpoint>& servers);

}  // namespace xatm::detail::net
