#pragma once

#include <span>
#include <string>
#include <vector>
#include <xatm/error.hpp>

#include "resource/sql/table.hpp"
#include "resource/sql/zone.hpp"

namespace xatm::detail {

/// Rows on their way into a table, whose shape and values must outlive this.
struct Bulk {
  /// `names` are as for Branch::insert().
  /// @throws Error  Errc::usage, or Errc::parameters for a row of another length.
  Bulk(const TableShape& shape, std::vector<std::string> names, std::span<const Values> all);

  struct Field {
    const Column* column;
    std::size_t index;  ///< Of its value in a row.
  };

  /// "table (column, ...)"
  [[nodiscard]] std::string target() const;
  /// The same error, naming the row unless it is the only one.
  [[nodiscard]] Error at(std::size_t row, const Error& error) const;

  const TableShape& table;
  std::vector<Field> fields;
  std::span<const Values> rows;
};

/// Refuses a value that the server would store as another, without a word: rounded, cut or
/// misread. What it refuses by itself is left to it.
/// @throws Error  Errc::conversion
void require_fit(const Column& column, const Value& value, const Zone& zone);
/// The same, but for what depends on the session's zone.
void require_fit_in_any_zone(const Column& column, const Value& value);

}  // namespace xatm::detail
