#pragma once

#include "resource/sql/driver.hpp"

namespace xatm::detail::postgres {

[[nodiscard]] std::vector<Wait> read_waits(Connection& connection);
[[nodiscard]] std::vector<Finding> examine_server(Connection& connection, const Config& config);

}  // namespace xatm::detail::postgres
