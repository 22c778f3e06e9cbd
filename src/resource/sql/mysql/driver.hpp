#pragma once

#include <memory>
#include <optional>
#include <string>

#include "resource/sql/driver.hpp"

namespace xatm::detail::mysql {

[[nodiscard]] std::unique_ptr<SqlDriver> make_driver(const std::string& url,
                                                     const std::optional<std::string>& password,
                                                     const ConnectionSettings& settings);

/// The sessions that SHOW ENGINE INNODB STATUS shows with a prepared transaction; nothing if the
/// server cut its report short.
[[nodiscard]] std::optional<std::set<SessionId>> prepared_sessions(std::string_view status);

}  // namespace xatm::detail::mysql
