#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace xatm::detail::undo {

/// The most bytes that one row's values may take together. Images spell them in hexadecimal, and
/// two images must fit in the 16 MiB that MariaDB sends at once.
inline constexpr std::size_t largest_row = std::size_t{2} << 20U;

struct Column {
  /// How a value is spelled in an image, and so how it goes back in.
  enum class Kind : std::uint8_t {
    plain,    ///< As the server prints and reads it. All of PostgreSQL's are.
    exact,    ///< Digits, which must not be compared as floating point.
    real,     ///< The digits of a double.
    bits,     ///< The digits of an unsigned number.
    instant,  ///< Seconds since 1970, so that no time zone takes part.
    text,     ///< The bytes, in the column's own character set.
    binary,   ///< The bytes.
  };
  enum class Filled : std::uint8_t {
    by_user,
    by_identity,    ///< It can be inserted, but not updated.
    by_expression,  ///< Generated: in an image only if it is part of the key.
  };

  std::string name;
  std::string type;
  Kind kind = Kind::plain;
  Filled filled = Filled::by_user;
  bool in_key = false;
  bool stamped = false;        ///< MySQL's ON UPDATE.
  std::size_t key_prefix = 0;  ///< How much of it the key holds, if not all.
  std::string charset{};
  std::string collation{};
  bool referable = false;  ///< A foreign key that cascades may refer to it.
};

/// Why a table cannot be served.
struct Objection {
  std::string fault;  ///< Follows the table's name.
  std::string remedy;
};

struct TableName {
  std::string schema;  ///< On MySQL, the database. Empty for wherever the bare name leads.
  std::string name;

  /// As enrol() takes it, and as images and locks hold it.
  [[nodiscard]] std::string label() const { return schema.empty() ? name : schema + '.' + name; }
  friend bool operator==(const TableName&, const TableName&) = default;
};

/// A foreign key that changes another table's rows when this table's are deleted or updated.
struct Cascade {
  std::string name;
  TableName child;      ///< With its schema.
  bool is_own = false;  ///< The table refers to itself.
  bool on_delete = false;
  bool on_update = false;
  std::vector<std::pair<std::string, std::string>> columns{};  ///< The child's, and ours.
};

/// A table as the server's catalog describes it now.
struct Shape {
  TableName table;
  std::string home{};    ///< The schema of the undo log's tables, if `table` has one.
  std::string glance{};  ///< Taken first, so that it can be older than the rest but never newer.
  std::vector<Column> columns{};
  std::vector<Cascade> cascades{};
  std::vector<std::string> triggers{};       ///< The undo log's own that are on it and work.
  std::vector<std::string> idle_triggers{};  ///< Those that are disabled, or fire too early.
  bool has_user_triggers = false;
  bool has_referable_expression = false;  ///< As Column::referable, of one that no image holds.
  std::optional<Objection> objection{};
  std::optional<Objection> objection_to_new_work{};  ///< What has been written can still be undone.

  /// Changes with the table's name and with anything that would change an image's meaning.
  [[nodiscard]] std::string id() const;
  [[nodiscard]] std::string trigger_name(std::string_view event) const;
  /// For a trigger whose text depends on more than id() does.
  [[nodiscard]] std::string trigger_name(std::string_view event, const std::string& text) const;

  /// Keeps the first objection.
  void object(std::string fault, std::string remedy);
  void add_column(Column column);
  /// Returns whether it is the user's.
  bool add_trigger(const std::string& name, bool enabled);
  /// Adds a cascade with its first pair of columns, or the next pair of the last one.
  void add_cascade(Cascade cascade);
  void require_key();
};

/// A row's values in the order of Shape::columns. Nothing stands for NULL.
using Cells = std::vector<std::optional<std::string>>;

/// Reads an image: the cells in hexadecimal or as "-", with commas between them.
/// Returns nothing if it is not an image of that shape.
[[nodiscard]] std::optional<Cells> parse_image(const Shape& shape, std::string_view image);
[[nodiscard]] std::string spell_image(const Cells& cells);

/// One cell for a person to read, cut short if it is long.
[[nodiscard]] std::string show_cell(const Column& column, const std::optional<std::string>& cell);

/// The UTC date and time of a cell of Kind::instant.
[[nodiscard]] std::string instant_text(std::string_view seconds);

}  // namespace xatm::detail::undo
