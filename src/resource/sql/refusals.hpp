#pragma once

#include <string>
#include <string_view>
#include <xatm/error.hpp>

#include "resource/sql/dialect.hpp"

// The reasons for a failed connection that have a remedy of their own.

namespace xatm::detail {

/// A server on another host has failed the verification that is the default there.
[[nodiscard]] Error unverified_server(Dialect dialect, std::string_view resource,
                                      std::string_view message);

/// The server, the database or the account has reached a limit on connections.
[[nodiscard]] Error connection_limit(Dialect dialect, std::string_view resource,
                                     std::string_view message, std::string server_code);

/// Whether the server would take the connection if another one were closed.
[[nodiscard]] bool is_server_full(const Error& error);

}  // namespace xatm::detail
