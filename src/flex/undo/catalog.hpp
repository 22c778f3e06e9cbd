#pragma once

#include <optional>
#include <string>
#include <vector>

#include "flex/undo/syntax.hpp"

namespace xatm::detail::undo {

/// Syntax::describe() for each kind of server.
[[nodiscard]] std::optional<Shape> describe_on_mysql(SqlConnection& connection,
                                                     const TableName& table);
[[nodiscard]] std::optional<Shape> describe_on_postgres(SqlConnection& connection,
                                                        const TableName& table);

/// Syntax::glance() for each.
[[nodiscard]] std::string glance_on_mysql(SqlConnection& connection, const TableName& table);
[[nodiscard]] std::string glance_on_postgres(SqlConnection& connection, const TableName& table);

/// In PostgreSQL's tally, the weight of a catalog row that no temporary table can explain.
inline constexpr Tally lasting_catalog_write = Tally{1} << 32U;

/// Syntax::tables_written() for each.
[[nodiscard]] std::vector<TableName> written_on_mysql(SqlConnection& connection);
[[nodiscard]] std::vector<TableName> written_on_postgres(SqlConnection& connection,
                                                         Tally catalog_writes);

}  // namespace xatm::detail::undo
