#include "cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>

#include "base/text.hpp"
#include "resource/sql/bulk.hpp"

namespace xatm::cli {

using namespace detail;

Cells::Cells(const Plan& plan, const Conventions& conventions, char separator)
    : conventions_{conventions}, separator_{separator} {
  for (const Plan::Uses& uses : plan.uses()) {
    Reader& reader = readers_.emplace_back(Reader{&uses, {nullptr, conventions, separator}});
    for (const Column& column : uses.columns) {
      reader.is_binary |= column.kind == Column::Kind::bytes;
      if (reader.spelling.is_verbatim() || column.kind == Column::Kind::boolean) {
        reader.spelling = Spelling{&column, conventions, separator};
      }
    }
  }
}

// As text it must stay as it is, and as a number or a date the server would misread it.
void Cells::require_plain(const Reader& reader, const std::string& text) const {
  if (std::ranges::all_of(text, is_digit) || std::ranges::none_of(text, is_digit)) {
    return;
  }
  static const std::array types{Column{"", "decimal", Dialect::postgres},
                                Column{"", "timestamp", Dialect::postgres}};
  for (const Column& type : types) {
    std::optional<Value> spelled = Value{};
    try {
      spelled = Spelling{&type, conventions_, separator_}.read(text);
    } catch (const Error&) {
      // It is ambiguous, and so not plain.
    }
    if (spelled && *spelled != Value{trimmed(text)}) {
      throw Error{
          Errc::usage, "may be text, a number or a date, and its statement does not show which",
          fmt::format("in --with, write {0}:text, {0}:number or {0}:date", reader.uses->heading)};
    }
  }
}

Value Cells::spell(Reader& reader, const std::string& text) {
  if (!reader.spelling.is_verbatim()) {
    auto value =
        reader.spelling.read(std::string_view{text}.substr(text.starts_with('\'') ? 1 : 0));
    if (!value) {
      throw Error{Errc::conversion, fmt::format("is not {}", reader.spelling.wanted()),
                  "correct it"};
    }
    return std::move(*value);
  }
  if (reader.is_binary && text.starts_with("\\x") && text.size() % 2 == 0 &&
      text.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string::npos) {
    return as_bytes(boost::algorithm::unhex(text.substr(2)));
  }
  if (reader.uses->has_unknown) {
    require_plain(reader, text);
  }
  return text;
}

Value Cells::read(std::size_t column, const Value& cell) {
  const auto* text = std::get_if<std::string>(&cell.variant());
  if (text == nullptr) {
    return {};
  }
  Reader& reader = readers_[column];
  try {
    if (!is_utf8(*text)) {
      throw Error{Errc::usage, "is not UTF-8", "save the file as CSV in UTF-8"};
    }
    return spell(reader, *text);
  } catch (const Error& error) {
    throw Error{error.code(),
                fmt::format("'{:.60}' in the column '{}' {}", printable(*text),
                            reader.uses->heading, error.cause()),
                error.remedy()};
  }
}

void Cells::check(std::size_t column, const Value& cell) {
  const Value value = read(column, cell);
  for (const Column& use : readers_[column].uses->columns) {
    require_fit_in_any_zone(use, value);
  }
}

}  // namespace xatm::cli
