#include "resource/sql/refusals.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace xatm::detail {

Error unverified_server(Dialect dialect, std::string_view resource, std::string_view message) {
  const bool mysql = dialect == Dialect::mysql;
  return {Errc::unsuitable_server,
          fmt::format("resource '{}' is on another host, and TLS could not verify it: {}", resource,
                      one_line(message)),
          fmt::format("give the server a certificate for the url's host, and add {}=FILE to the "
                      "url if its authority is a private one; or, on a network that you trust, add "
                      "{} to the url",
                      mysql ? "ssl_ca" : "sslrootcert",
                      mysql ? "ssl_mode=preferred" : "sslmode=prefer")};
}

Error connection_limit(Dialect dialect, std::string_view resource, std::string_view message,
                       std::string server_code) {
  return {
      Errc::unreachable,
      fmt::format("resource '{}' allows no more connections: {}", resource, one_line(message)),
      fmt::format("lower pool_size or the number of processes, or raise the server's "
                  "max_connections or {}",
                  dialect == Dialect::mysql ? "the account's limit, such as max_user_connections"
                                            : "the CONNECTION LIMIT of the role or the database"),
      std::move(server_code)};
}

bool is_server_full(const Error& error) {
  const std::string& code = error.server_code();
  // 1226 is also for an account's hourly quotas, which only the name in its message tells apart.
  return code == "53300" || code == "1040" || code == "1203" ||
         (code == "1226" && error.cause().find("max_user_connections") != std::string::npos);
}

}  // namespace xatm::detail
