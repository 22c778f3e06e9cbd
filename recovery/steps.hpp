#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include <xatm/xatm.hpp>

#include "resource/sql/connection.hpp"
#include "resource/sql/table.hpp"

// The --on, --into and --put steps of `exec` and `batch`.

namespace xatm::cli {

/// What fills one placeholder.
struct Argument {
  Value value{};
  std::string column{};  ///< If set, the item's value of this name instead.
  std::string type{};    ///< In SQL, if the user has stated it.
};

/// Of each placeholder, where that is known.
using Types = std::vector<std::optional<detail::Column>>;

/// A placeholder has the type of the column that it is given to, added to or compared with.
void note_columns(detail::SqlConnection& connection, const detail::Statement& statement,
                  Types& types);

struct Step {
  /// A table on a file:// resource is a CSV file.
  enum class Kind : std::uint8_t { sql, table, put };
  Kind kind = Kind::sql;
  std::string resource;
  std::string text;  ///< SQL or @FILE, or a table's or a file's name.
  std::vector<Argument> arguments{};
  std::optional<std::uint64_t> expect{};
  std::string source{};  ///< Of --put.
  IfExists if_exists = IfExists::refuse;

  /// Reads the file, if it names one.
  [[nodiscard]] std::string sql() const;
  /// @throws Error  Errc::conversion if a server would round or cut a --value.
  void require_values_fit(const Types& types) const;
  [[nodiscard]] Branch branch(Transaction& tx) const {
    return expect ? tx.on(resource).expect(*expect) : tx.on(resource);
  }
};

/// A command line has only text, and a placeholder's place decides what that should be.
class Placeholders {
 public:
  Placeholders(std::string_view sql, detail::Lexis lexis);

  /// @throws Error  Errc::usage unless the step has one argument for each.
  void require_arguments(const Step& step) const;
  [[nodiscard]] bool is_operand(std::size_t index) const { return operands_.at(index); }
  /// MySQL would do arithmetic on text in floating point. Anywhere else it stays text, since a
  /// number would make MySQL compare a text column as numbers.
  [[nodiscard]] Value bind(std::size_t index, const Value& value) const;

 private:
  std::vector<bool> operands_;
};

/// Passes on what a Manager has to say while it does a command's work.
void report_event(const Event& event);

}  // namespace xatm::cli
