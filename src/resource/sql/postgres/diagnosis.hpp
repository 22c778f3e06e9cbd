#pragma once

#include "resource/sql/driver.hpp"

namespace xatm::detail::postgres {

[[nodiscard]] std::vector<Wait> read_waits(SqlConnection& connection);
[[nodiscard]] std::vector<Finding> examine_server(SqlConnection& connection, const Config& config);

}  // namespace xatm::detail::postgres
