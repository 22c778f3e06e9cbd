#include "c/values.hpp"

#include <cstring>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "c/errors.hpp"

namespace xatm::c {
namespace {

Value value_of(const xatm_value& value) {
  const auto data = [&] {
    return value.size == 0 ? std::string_view{}
                           : std::string_view{required(value.data, "a value's data"), value.size};
  };
  switch (value.type) {
    case XATM_NULL: return {};
    case XATM_BOOL: return value.integer != 0;
    case XATM_INT: return value.integer;
    case XATM_REAL: return value.real;
    case XATM_DECIMAL: return Decimal{data()};
    case XATM_TEXT: return data();
    case XATM_BYTES: return detail::as_bytes(data());
    case XATM_TIMESTAMP: return Timestamp{std::chrono::microseconds{value.integer}};
  }
  throw Error{Errc::usage, "a value has no type", "make it with xatm_int(), xatm_text() and so on"};
}

/// Whatever has data is kept as a string, which ends in a NUL.
xatm_value cell_for(Value& value) {
  xatm_value cell =
      std::visit(detail::Overloaded{
                     [](std::monostate) { return xatm_null(); },
                     [](bool truth) { return xatm_bool(truth ? 1 : 0); },
                     [](std::int64_t number) { return xatm_int(number); },
                     [](double number) { return xatm_real(number); },
                     [](Timestamp time) { return xatm_timestamp(time.time_since_epoch().count()); },
                     [](const std::string& /*text*/) { return xatm_text(""); },
                     [](const Bytes& /*bytes*/) { return xatm_bytes("", 0); },
                     [](const auto& /*digits*/) { return xatm_decimal(""); }},
                 value.variant());
  if (cell.data != nullptr) {
    value = cell.type == XATM_BYTES ? std::string{detail::as_text(value.as<Bytes>())}
                                    : value.as<std::string>();
    const auto& text = std::get<std::string>(value.variant());
    cell.data = text.c_str();
    cell.size = text.size();
  }
  return cell;
}

}  // namespace

Values values_of(const xatm_value* values, std::size_t count) {
  Values all;
  for (const xatm_value& value :
       std::span{count > 0 ? required(values, "values") : values, count}) {
    all.push_back(value_of(value));
  }
  return all;
}

}  // namespace xatm::c

void xatm_rows::add(xatm::Values row) {
  auto& shown = cells.emplace_back();
  for (xatm::Value& value : held.emplace_back(std::move(row))) {
    shown.push_back(xatm::c::cell_for(value));
  }
}

xatm_value xatm_null() { return {}; }
xatm_value xatm_bool(int truth) { return {XATM_BOOL, truth != 0 ? 1 : 0, 0, nullptr, 0}; }
xatm_value xatm_int(int64_t number) { return {XATM_INT, number, 0, nullptr, 0}; }
xatm_value xatm_real(double number) { return {XATM_REAL, 0, number, nullptr, 0}; }
xatm_value xatm_timestamp(int64_t microseconds) {
  return {XATM_TIMESTAMP, microseconds, 0, nullptr, 0};
}
xatm_value xatm_decimal(const char* digits) {
  return digits != nullptr ? xatm_value{XATM_DECIMAL, 0, 0, digits, std::strlen(digits)}
                           : xatm_null();
}
xatm_value xatm_text(const char* text) {
  return text != nullptr ? xatm_value{XATM_TEXT, 0, 0, text, std::strlen(text)} : xatm_null();
}
xatm_value xatm_bytes(const void* data, size_t size) {
  return {XATM_BYTES, 0, 0, static_cast<const char*>(data), size};
}

size_t xatm_row_count(const xatm_rows* rows) { return rows != nullptr ? rows->cells.size() : 0; }

size_t xatm_column_count(const xatm_rows* rows, size_t row) {
  return row < xatm_row_count(rows) ? rows->cells[row].size() : 0;
}

const xatm_value* xatm_cell(const xatm_rows* rows, size_t row, size_t column) {
  return column < xatm_column_count(rows, row) ? &rows->cells[row][column] : nullptr;
}

void xatm_free_rows(xatm_rows* rows) { delete rows; }
