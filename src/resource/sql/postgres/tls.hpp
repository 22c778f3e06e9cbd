#pragma once

#include <string>

namespace xatm::detail::postgres {

/// What to give libpq besides the URL, so that a server on another host is verified unless the
/// user has chosen otherwise. An empty value leaves libpq's own.
struct TlsDefaults {
  std::string sslmode{};
  std::string sslrootcert{};
  std::string host{};
};

/// Reads the URL, the service file and the environment as libpq would now. Connects to nothing.
[[nodiscard]] TlsDefaults tls_defaults(const std::string& url);

}  // namespace xatm::detail::postgres
