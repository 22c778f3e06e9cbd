#include "steps.hpp"

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "output.hpp"
#include "resource/sql/bulk.hpp"

namespace xatm::cli {

using namespace detail;

namespace {

/// Also through parentheses, and functions that pass a number on.
bool is_in_arithmetic(const Statement& statement, std::size_t index) {
  const auto is_operator = [](const Token& token) {
    return token.is({"+", "-", "*", "/", "%", "DIV", "MOD"});
  };
  std::size_t left = index - 1;
  std::size_t right = index + 1;
  while (!is_operator(statement[left]) && !is_operator(statement[right])) {
    const unsigned depth = statement[left + 1].depth;
    if (depth == 0 || !statement[left].is({"(", ","}) || !statement[right].is({")", ","})) {
      return statement[left].is({"LIMIT", "OFFSET"});
    }
    for (; statement[left].depth >= depth; --left) {
    }
    for (; statement[right].depth >= depth; ++right) {
    }
    left -= statement[left - 1].is(
                {"COALESCE", "IFNULL", "NULLIF", "LEAST", "GREATEST", "ABS", "ROUND"})
                ? 2
                : 1;
    ++right;
    if (statement[left].is_name() && !statement[left].is({"SELECT", "DIV", "MOD"})) {
      return false;  // another function's argument, or a list
    }
  }
  return true;
}

/// The name may be an alias. If the table is missing, the statement itself will say so.
TableShape shape_if_any(SqlConnection& connection, const std::string& name) {
  try {
    return name.empty() ? TableShape{} : read_shape(connection, name);
  } catch (const Error& error) {
    if (error.code() != Errc::usage) {
      throw;
    }
    return {};
  }
}

}  // namespace

void note_columns(SqlConnection& connection, const Statement& statement, Types& types) {
  const TableShape table =
      shape_if_any(connection, written_table(statement, connection.lexis().dialect));
  for (std::size_t index = 0, count = 0; index < statement.size(); ++index) {
    if (statement[index].kind != Token::Kind::placeholder) {
      continue;
    }
    const std::size_t value =
        parse_number<std::size_t>(statement[index].text.substr(1)).value_or(++count) - 1;
    std::size_t left = index - 1;
    while (statement[left].is({"=", "<", ">", "!", "<=", ">=", "<>", "!=", "+", "-"})) {
      --left;
    }
    const Column* column = left + 1 < index && statement[left].is_name()
                               ? table.find(statement[left].unquoted())
                               : nullptr;
    if (column == nullptr || statement[index + 1].is({"*", "/", ":", "::"}) ||
        value >= types.size()) {
      continue;
    }
    const bool is_number =
        column->kind == Column::Kind::integer || column->kind == Column::Kind::decimal;
    if (statement[index - 1].is({"+", "-"})) {
      types[value] = is_number ? *column : types[value];
    } else if (!types[value]) {
      types[value].emplace(*column).width.reset();
    }
  }
  for (const Assignment& assignment : assignments_in(statement)) {
    const bool by_position =
        assignment.column.empty() && assignment.position < table.columns.size();
    if (const Column* column =
            by_position ? &table.columns[assignment.position] : table.find(assignment.column)) {
      types.at(assignment.value) = *column;
    }
  }
}

void Step::require_values_fit(const Types& types) const {
  for (std::size_t index = 0; index < types.size(); ++index) {
    if (const auto& type = types[index]) {
      require_fit_in_any_zone(*type, arguments[index].value);
    }
  }
}

std::string Step::sql() const {
  std::string all = text.starts_with('@') ? read_text_file(text.substr(1), limits::sql_file) : text;
  if (all.find_first_not_of(" \t\r\n;") == std::string::npos) {
    throw Error{Errc::usage, fmt::format("the SQL for resource '{}' is empty", resource),
                "give a statement, or @FILE with a file that holds some"};
  }
  return all;
}

Placeholders::Placeholders(std::string_view sql, Lexis lexis) {
  for_each_statement(sql, lexis, [&](const Statement& statement) {
    for (std::size_t index = 0; index < statement.size(); ++index) {
      if (statement[index].kind != Token::Kind::placeholder) {
        continue;
      }
      if (lexis.dialect == Dialect::postgres) {
        const auto number = parse_number<std::uint16_t>(statement[index].text.substr(1));
        operands_.resize(std::max<std::size_t>(operands_.size(), number.value_or(0)));
        continue;
      }
      operands_.push_back(is_in_arithmetic(statement, index));
    }
  });
}

void Placeholders::require_arguments(const Step& step) const {
  if (step.arguments.size() != operands_.size()) {
    throw Error{Errc::usage,
                fmt::format("the SQL for resource '{}' has {}, and was given {}", step.resource,
                            counted(operands_.size(), "placeholder", "placeholders"),
                            counted(step.arguments.size(), "value", "values")),
                "write ? for MySQL and $1 for PostgreSQL, and put each one's value after its --on"};
  }
}

Value Placeholders::bind(std::size_t index, const Value& value) const {
  const auto* text = std::get_if<std::string>(&value.variant());
  if (text == nullptr || !is_operand(index)) {
    return value;
  }
  if (const auto whole = parse_number<std::int64_t>(*text)) {
    return *whole;
  }
  return is_decimal(*text) ? Value{Decimal{*text}} : value;
}

void report_event(const Event& event) {
  // Our own transaction's failure comes as an error too, and once is enough.
  if (event.kind != Event::Kind::needs_person && event.kind != Event::Kind::log_failed) {
    warn((event.kind == Event::Kind::retried ? "trying again: " : "") + event.message);
  }
}

}  // namespace xatm::cli
