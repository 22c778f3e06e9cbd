#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <xatm/value.hpp>

#include "resource/sql/sql_text.hpp"

// What a server's catalogue says of one of the job's tables. Each function asks inside the branch,
// and keeps nothing, so it follows the branch's schema and any migration.

namespace xatm::detail {

class SqlConnection;

struct Column {
  enum class Kind : std::uint8_t {
    other,
    integer,
    decimal,
    real,
    boolean,
    bits,
    text,
    bytes,
    choice,  ///< MySQL's ENUM and SET.
    date,
    timestamp,
    time,
  };
  enum class Source : std::uint8_t { given, counter, generated };

  /// `type` is as the server prints it, such as "numeric(10,2)".
  Column(std::string name, std::string type, Dialect dialect);

  std::string name;
  std::string type;
  Kind kind = Kind::other;
  /// The characters of a text, or the digits after the point of a number or a time.
  std::optional<int> width;
  Source source = Source::given;
};

[[nodiscard]] std::string quote_name(std::string_view name, Dialect dialect);

struct TableShape {
  Dialect dialect = Dialect::mysql;
  std::string name;  ///< As the job gave it.
  std::string sql;
  std::vector<Column> columns;

  /// In any letter case, though an exact match comes first.
  [[nodiscard]] const Column* find(std::string_view column) const;
  /// @throws Error  Errc::usage
  [[nodiscard]] const Column& at(std::string_view column) const;
  /// All but the generated ones.
  [[nodiscard]] std::vector<std::string> stored_columns() const;
  [[nodiscard]] std::string quote(std::string_view column) const {
    return quote_name(column, dialect);
  }
};

/// `table` is "name" or "schema.name".
[[nodiscard]] TableShape read_shape(SqlConnection& connection, std::string_view table);

/// The table after INTO or UPDATE, as read_shape() takes it; empty if there is none.
[[nodiscard]] std::string written_table(const Statement& statement, Dialect dialect);

/// Those that an UPDATE assigns, or an INSERT where it meets a row.
[[nodiscard]] std::vector<std::string> updated_columns(const Statement& statement);

struct TableKey {
  std::string index;
  std::vector<std::string> columns;
};

/// The primary key, or else a unique one that no row can lack.
/// @throws Error  Errc::unsuitable_table
[[nodiscard]] TableKey read_key(SqlConnection& connection, const TableShape& table);

/// A foreign key by which deleting a row deletes others.
struct Cascade {
  std::string child;  ///< As SQL.
  std::vector<std::string> child_columns;
  std::vector<std::string> parent_columns;
};

[[nodiscard]] std::vector<Cascade> read_cascades(SqlConnection& connection,
                                                 const TableShape& table);

}  // namespace xatm::detail
