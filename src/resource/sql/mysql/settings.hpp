#pragma once

#include <string>

#include "resource/sql/connection.hpp"
#include "resource/sql/mysql/text_script.hpp"

namespace xatm::detail::mysql {

/// What a new session showed of its server and of itself.
struct ServerSettings {
  SessionId session{};
  bool has_binary_log = false;
  std::size_t max_allowed_packet = 0;
  std::string isolation;  ///< As SET TRANSACTION spells it.
  std::string time_zone;
  std::string system_time_zone;
  bool is_in_utc = false;
  /// The server runs it at login, and not after a reset.
  bool has_init_connect = false;
};

/// Sets what xatm relies on, in any session.
[[nodiscard]] std::string basic_settings(const ConnectionSettings& limits, Flavour flavour);

/// Sets up a new connection for xatm's own statements, and notes any objection to new work on it.
/// @throws Error  if the server's version, settings or role cannot keep the guarantees.
[[nodiscard]] ServerSettings vet_server(SqlConnection& connection, const ConnectionSettings& limits,
                                        Flavour flavour);

/// A condition that holds while the server flushes commits. Its settings can change at any time.
[[nodiscard]] std::string flushes_commits(Flavour flavour);

}  // namespace xatm::detail::mysql
