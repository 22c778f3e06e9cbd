#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "resource/sql/mysql/client.hpp"
#include "resource/sql/zone.hpp"

namespace xatm::detail::mysql {

/// Refuses NaN and the infinities.
void require_finite(double number);

/// Whether the server can read it as a decimal. It would cut a longer one short.
[[nodiscard]] bool fits_decimal(const Decimal& number);

/// What the clocks of `zone` show at an instant, since MySQL takes no offset.
/// @throws Error  Errc::conversion if the server would take that for another instant.
[[nodiscard]] Timestamp local_time(Timestamp instant, const Zone& zone);

/// Makes rows of one result's cells, in either protocol. A cell that cannot be had exactly does not
/// throw, since the rest of the result must still be read: no row follows it.
class RowMaker {
 public:
  /// With no `zone`, every value is text.
  RowMaker(MYSQL_RES* result, const Zone* zone, const RowSink& sink);

  [[nodiscard]] std::span<const MYSQL_FIELD> fields() const { return fields_; }
  [[nodiscard]] std::vector<ResultColumn> columns() const;
  [[nodiscard]] bool wants_rows() const { return sink_ && !error_; }
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }

  /// Each column in turn, as a value or as the server's text for it.
  void add(Value value);
  void add_text(std::string_view text);

 private:
  std::span<const MYSQL_FIELD> fields_;
  std::shared_ptr<std::vector<std::string>> names_;
  const Zone* zone_;
  const RowSink& sink_;
  Values values_;
  std::optional<Error> error_;
};

/// A statement's values in the binary protocol. They must outlive this.
class Parameters {
 public:
  Parameters(std::span<const Value> values, const Zone& zone);
  [[nodiscard]] MYSQL_BIND* binds() { return binds_.data(); }

 private:
  std::vector<MYSQL_BIND> binds_;
  std::vector<MYSQL_TIME> times_;
};

/// Reads the rows of an executed statement's current result, one at a time and exactly.
/// Returns how many there were, or nothing if the statement has an error to report.
[[nodiscard]] std::optional<std::uint64_t> fetch_rows(MYSQL_STMT* statement, RowMaker& rows);

}  // namespace xatm::detail::mysql
