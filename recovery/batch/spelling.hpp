#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <xatm/value.hpp>

#include "arguments.hpp"
#include "resource/sql/table.hpp"

namespace xatm::cli {

/// Without the spaces around it, no-break ones included.
[[nodiscard]] std::string_view trimmed(std::string_view text);

/// Turns one column's numbers and dates, as people write them, into what both servers read alike.
class Spelling {
 public:
  /// `type` is the column that they go to, if that is known.
  Spelling(const detail::Column* type, Conventions conventions, char separator);

  /// Whether its cells are taken as they are.
  [[nodiscard]] bool is_verbatim() const;
  [[nodiscard]] std::string_view wanted() const;

  /// Nothing if it is not of the type.
  /// @throws Error  Errc::usage if it could mean two things.
  [[nodiscard]] std::optional<Value> read(std::string_view cell);

 private:
  [[nodiscard]] std::optional<Value> read_number(std::string_view text);
  [[nodiscard]] std::optional<Value> read_date(std::string_view text);

  detail::Column::Kind kind_;
  bool takes_words_;  ///< Such as true and no.
  Conventions conventions_;
  /// Whether 1.234 may hold thousands: in a file with semicolons, or a column with fewer decimals.
  bool doubts_points_;
  std::optional<DecimalMark> mark_seen_;
  std::optional<DateOrder> order_seen_;
};

}  // namespace xatm::cli
