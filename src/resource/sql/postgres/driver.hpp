#pragma once

#include <memory>
#include <optional>
#include <string>

#include "resource/sql/driver.hpp"

namespace xatm::detail::postgres {

[[nodiscard]] std::unique_ptr<SqlDriver> make_driver(const std::string& url,
                                                     std::optional<std::string> password,
                                                     const ConnectionSettings& settings);

}  // namespace xatm::detail::postgres
