#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "resource/sql/dialect.hpp"

// The words of a job's SQL, read as its server will read them, so that a statement can be refused
// before it is sent. Nothing here checks grammar: that is left to the server.

namespace xatm::detail {

using Keywords = std::initializer_list<std::string_view>;

struct Token {
  enum class Kind : std::uint8_t { none, word, quoted_name, string, placeholder, symbol };
  Kind kind = Kind::none;
  std::string_view text{};  ///< As written, inside the SQL that it was read from.
  unsigned depth = 0;       ///< The parentheses around it.

  /// Whether it is one of these unquoted words, in any letter case, or one of these symbols.
  [[nodiscard]] bool is(Keywords keywords) const;
  [[nodiscard]] bool is_name() const { return kind == Kind::word || kind == Kind::quoted_name; }
  /// A name or a string without its quotes.
  [[nodiscard]] std::string unquoted() const;
};

/// What stands between two semicolons. It has at least one token.
struct Statement {
  std::vector<Token> tokens;

  /// A token of Kind::none for any index outside the statement, such as 0 - 1.
  [[nodiscard]] const Token& operator[](std::size_t index) const;
  [[nodiscard]] std::size_t size() const { return tokens.size(); }
  [[nodiscard]] bool mentions(Keywords keywords) const;
};

struct Lexis {
  Dialect dialect = Dialect::mysql;
  /// Whether a backslash escapes the next character in a plain string.
  bool backslash_escapes = false;
};

/// Returns how many statements there were.
/// @throws Error  Errc::usage for a comment that would swallow lines that end in a lone CR.
std::size_t for_each_statement(std::string_view sql, Lexis lexis,
                               const std::function<void(const Statement&)>& take);

/// A placeholder that is, by itself, the value that an INSERT or UPDATE gives a column.
struct Assignment {
  std::size_t value = 0;     ///< Its index among the values.
  std::string column{};      ///< Empty if the statement lists no columns.
  std::size_t position = 0;  ///< In its row of VALUES, from 0.
};

/// Leaves out a numbered placeholder that is used more than once.
[[nodiscard]] std::vector<Assignment> assignments_in(const Statement& statement);

/// `sql` with `schema` and a dot before each of xatm's own tables that it names without one.
[[nodiscard]] std::string qualify_own_tables(std::string_view sql, Lexis lexis,
                                             std::string_view schema);

/// The line on which a part of `sql` begins, from 1.
[[nodiscard]] std::size_t line_of(std::string_view sql, std::string_view part);

}  // namespace xatm::detail
