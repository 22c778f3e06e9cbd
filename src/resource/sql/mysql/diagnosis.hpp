#pragma once

#include "resource/sql/driver.hpp"
#include "resource/sql/mysql/connection.hpp"

namespace xatm::detail::mysql {

[[nodiscard]] std::vector<Wait> read_waits(MysqlConnection& connection);
[[nodiscard]] std::vector<Wait> read_metadata_waits(SqlConnection& connection);
[[nodiscard]] std::vector<Finding> examine_server(MysqlConnection& connection,
                                                  const Config& config);

}  // namespace xatm::detail::mysql
