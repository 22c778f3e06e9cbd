#include "resource/sql/sql_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <xatm/error.hpp>

#include "base/text.hpp"

namespace xatm::detail {
namespace {

bool is_word_letter(char letter) {
  return is_digit(letter) || letter == '_' || letter == '$' ||
         (ascii_upper(letter) >= 'A' && ascii_upper(letter) <= 'Z') ||
         static_cast<unsigned char>(letter) >= 0x80;
}

bool is_blank(char letter) { return static_cast<unsigned char>(letter) <= ' '; }

class Lexer {
 public:
  using Kind = Token::Kind;

  Lexer(std::string_view sql, Lexis lexis)
      : sql_{sql}, mysql_{lexis.dialect == Dialect::mysql}, escapes_{lexis.backslash_escapes} {}

  /// Kind::none at the end.
  Token next() {
    while (at_ < sql_.size() && (skip_blank() || skip_line_comment() || skip_block_comment())) {
    }
    if (at_ >= sql_.size()) {
      return {};
    }
    const std::size_t start = at_;
    const Kind kind = read_token();
    at_ = std::min(at_, sql_.size());
    return {kind, sql_.substr(start, at_ - start)};
  }

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < sql_.size() ? sql_[at_ + ahead] : '\0';
  }

  bool skip(std::string_view text) {
    const bool found = peek() == text.front() && sql_.substr(at_).starts_with(text);
    at_ += found ? text.size() : 0;
    return found;
  }

  template <class Test>
  void skip_while(const Test& test) {
    while (at_ < sql_.size() && test(sql_[at_])) {
      ++at_;
    }
  }

  bool skip_blank() {
    const std::size_t start = at_;
    skip_while(is_blank);
    return at_ > start;
  }

  bool skip_line_comment() {
    const bool dashes = peek() == '-' && peek(1) == '-' && (!mysql_ || is_blank(peek(2)));
    if (!dashes && !(mysql_ && peek() == '#')) {
      return false;
    }
    skip_while([](char letter) { return letter != '\n' && letter != '\r'; });
    // MySQL's comment goes on to the next LF.
    skip_while([](char letter) { return letter != '\n' && is_blank(letter); });
    if (mysql_ && at_ < sql_.size() && peek() != '\n') {
      throw Error{Errc::usage,
                  "a line of the SQL ends in a lone CR, and MySQL would take the lines after it "
                  "for part of a comment",
                  "save the SQL with LF or CRLF line ends"};
    }
    return true;
  }

  bool skip_block_comment() {
    if (mysql_ && (skip("/*!") || skip("/*M!"))) {  // MySQL runs what such a comment holds
      skip_while(is_digit);
      return in_code_comment_ = true;
    }
    if (in_code_comment_ && skip("*/")) {
      in_code_comment_ = false;
      return true;
    }
    if (!skip("/*")) {
      return false;
    }
    for (std::size_t open = 1; open > 0 && at_ < sql_.size();) {
      if (skip("*/")) {
        --open;
      } else if (!mysql_ && skip("/*")) {
        ++open;
      } else {
        ++at_;
      }
    }
    return true;
  }

  void skip_quoted(bool escapes) {
    const char quote = sql_[at_++];
    while (at_ < sql_.size() && (peek() != quote || peek(1) == quote)) {
      at_ += peek() == quote || (escapes && peek() == '\\') ? 2 : 1;
    }
    ++at_;
  }

  Kind read_after_dollar() {
    const std::size_t start = at_++;
    if (is_digit(peek())) {
      skip_while(is_digit);
      return Kind::placeholder;
    }
    skip_while([](char letter) { return letter != '$' && is_word_letter(letter); });
    if (!skip("$")) {
      return Kind::symbol;
    }
    const std::string_view tag = sql_.substr(start, at_ - start);
    at_ = std::min(sql_.find(tag, at_), sql_.size()) + tag.size();
    return Kind::string;
  }

  Kind read_token() {
    const char first = peek();
    // PostgreSQL's E'...' has escapes, and so have the strings that continue it on later lines.
    const bool opens_escapes = !mysql_ && ascii_upper(first) == 'E' && peek(1) == '\'';
    in_escape_string_ = opens_escapes || (in_escape_string_ && first == '\'');
    if (opens_escapes || first == '\'') {
      at_ += opens_escapes ? 1 : 0;
      skip_quoted(escapes_ || in_escape_string_);
      return Kind::string;
    }
    // Where MySQL takes double quotes for a string, it cannot stand in the place of a name.
    if (first == '"' || (mysql_ && first == '`')) {
      skip_quoted(mysql_ && escapes_ && first == '"');
      return Kind::quoted_name;
    }
    if (!mysql_ && first == '$') {
      return read_after_dollar();
    }
    if (is_word_letter(first)) {
      const bool number = !mysql_ && is_digit(first);
      skip_while([&](char letter) { return is_word_letter(letter) && !(number && letter == '$'); });
      return Kind::word;
    }
    ++at_;
    return mysql_ && first == '?' ? Kind::placeholder : Kind::symbol;
  }

  std::string_view sql_;
  bool mysql_;
  bool escapes_;
  std::size_t at_ = 0;
  bool in_code_comment_ = false;
  bool in_escape_string_ = false;
};

/// Follows the clauses of an INSERT or an UPDATE, one token after another.
class Clauses {
 public:
  explicit Clauses(const Statement& statement) : statement_{statement} {}

  void pass(std::size_t index) {
    const Token& token = statement_[index];
    if (token.depth == 0 && token.is({"VALUES", "VALUE"}) && clause_ == Clause::head) {
      clause_ = Clause::values;
    } else if (token.depth == 0 &&
               (token.is({"SET"}) || (token.is({"UPDATE"}) && statement_[index - 1].is({"KEY"})))) {
      clause_ = Clause::set;
    } else if (token.depth == 0 && ends_clause(token)) {
      clause_ = Clause::other;
    } else if (token.depth == 0 && token.is({"("})) {
      position_ = 0;
    } else if (token.depth == 1 && token.is({","})) {
      ++position_;
    } else if (token.depth == 1 && token.is_name() && clause_ == Clause::head) {
      columns_[position_] = token.unquoted();
    }
  }

  [[nodiscard]] std::optional<Assignment> assignment_at(std::size_t index, std::size_t value) {
    const Token& before = statement_[index - 1];
    const Token& after = statement_[index + 1];
    if (clause_ == Clause::values && statement_[index].depth == 1 && before.is({"(", ","}) &&
        after.is({")", ","})) {
      return Assignment{value, columns_[position_], position_};
    }
    if (clause_ == Clause::set && statement_[index].depth == 0 && before.is({"="}) &&
        statement_[index - 2].is_name() &&
        (after.kind == Token::Kind::none || after.is({","}) || ends_clause(after))) {
      return Assignment{value, statement_[index - 2].unquoted()};
    }
    return std::nullopt;
  }

 private:
  enum class Clause : std::uint8_t { head, values, set, other };

  static bool ends_clause(const Token& token) {
    return token.is({"SELECT", "FROM", "WHERE", "ON", "ORDER", "LIMIT", "RETURNING"});
  }

  const Statement& statement_;
  Clause clause_ = Clause::head;
  std::map<std::size_t, std::string> columns_;
  std::size_t position_ = 0;
};

}  // namespace

bool Token::is(Keywords keywords) const {
  return (kind == Kind::word || kind == Kind::symbol) &&
         std::any_of(keywords.begin(), keywords.end(),
                     [&](std::string_view keyword) { return equal_but_for_case(text, keyword); });
}

std::string Token::unquoted() const {
  if (kind == Kind::word || text.size() < 2) {
    return std::string{text};
  }
  std::string inside;
  for (std::size_t index = 1; index + 1 < text.size(); ++index) {
    inside += text[index];
    index += text[index] == text.front() && text[index + 1] == text.front() ? 1 : 0;
  }
  return inside;
}

const Token& Statement::operator[](std::size_t index) const {
  static constexpr Token outside;
  return index < tokens.size() ? tokens[index] : outside;
}

bool Statement::mentions(Keywords keywords) const {
  return std::any_of(tokens.begin(), tokens.end(),
                     [&](const Token& token) { return token.is(keywords); });
}

std::size_t for_each_statement(std::string_view sql, Lexis lexis,
                               const std::function<void(const Statement&)>& take) {
  Lexer lexer{sql, lexis};
  std::size_t count = 0;
  Statement statement;
  unsigned depth = 0;
  bool in_body = false;  // of CREATE FUNCTION ... BEGIN ATOMIC, whose semicolons are its own
  for (bool more = true; more;) {
    Token token = lexer.next();
    more = token.kind != Token::Kind::none;
    if (more && (!token.is({";"}) || depth > 0 || in_body)) {
      const Token& before = statement[statement.size() - 1];
      in_body = in_body ? !token.is({"END"}) || !before.is({";", "ATOMIC"})
                        : token.is({"ATOMIC"}) && before.is({"BEGIN"}) &&
                              statement[0].is({"CREATE"}) && depth == 0;
      depth -= token.is({")"}) && depth > 0 ? 1 : 0;
      token.depth = depth;
      depth += token.is({"("}) ? 1 : 0;
      statement.tokens.push_back(token);
    } else if (statement.size() > 0) {
      ++count;
      take(statement);
      statement.tokens.clear();
    }
  }
  return count;
}

std::vector<Assignment> assignments_in(const Statement& statement) {
  std::vector<Assignment> found;
  if (!statement[0].is({"INSERT", "REPLACE", "UPDATE"})) {
    return found;
  }
  Clauses clauses{statement};
  std::map<std::size_t, unsigned> uses;
  for (std::size_t index = 0; index < statement.size(); ++index) {
    clauses.pass(index);
    if (const Token& token = statement[index]; token.kind == Token::Kind::placeholder) {
      const std::size_t value =
          parse_number<std::size_t>(token.text.substr(1)).value_or(uses.size() + 1) - 1;
      ++uses[value];
      if (auto assignment = clauses.assignment_at(index, value)) {
        found.push_back(std::move(*assignment));
      }
    }
  }
  std::erase_if(found, [&](const Assignment& one) { return uses[one.value] > 1; });
  return found;
}

std::string qualify_own_tables(std::string_view sql, Lexis lexis, std::string_view schema) {
  std::string qualified;
  std::size_t copied = 0;
  for_each_statement(sql, lexis, [&](const Statement& statement) {
    for (std::size_t index = 0; index < statement.size(); ++index) {
      const Token& token = statement[index];
      const Token& before = statement[index - 1];
      if (token.kind == Token::Kind::word && token.text.starts_with("xatm_") &&
          !statement[index + 1].is({"."}) &&
          (before.is({"FROM", "INTO", "JOIN", "TABLE", "UPDATE", "ON"}) ||
           (before.is({"EXISTS"}) && statement[1].is({"TABLE"})))) {
        const auto at = static_cast<std::size_t>(token.text.data() - sql.data());
        qualified += fmt::format("{}{}.", sql.substr(copied, at - copied), schema);
        copied = at;
      }
    }
  });
  return qualified.append(sql.substr(copied));
}

std::size_t line_of(std::string_view sql, std::string_view part) {
  const auto offset = static_cast<std::size_t>(part.data() - sql.data());
  return 1 + static_cast<std::size_t>(std::ranges::count(sql.substr(0, offset), '\n'));
}

}  // namespace xatm::detail
