#include "values.hpp"

#include <datetime.h>

#include <array>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "resource/sql/zone.hpp"

namespace xatm::python {
namespace {

using Type = detail::ResultColumn::Type;

Value value_of(const py::handle& object) {
  if (object.is_none()) {
    return {};
  }
  if (py::isinstance<py::bool_>(object)) {
    return object.cast<bool>();
  }
  if (py::isinstance<py::int_>(object)) {
    return object < py::int_{0} ? Value{object.cast<std::int64_t>()}
                                : Value{object.cast<std::uint64_t>()};
  }
  if (py::isinstance<py::float_>(object)) {
    return object.cast<double>();
  }
  if (py::isinstance<py::bytes>(object)) {
    return detail::as_bytes(object.cast<std::string_view>());
  }
  if (py::isinstance<py::str>(object)) {
    return std::string{py::reinterpret_borrow<py::str>(object)};
  }
  return object.cast<Value>();
}

py::object datetime_of(Timestamp time, Type type, const detail::Zone* zone) {
  namespace chrono = std::chrono;
  if (PyDateTimeAPI == nullptr) {
    PyDateTime_IMPORT;
  }
  const bool is_local = type == Type::local_timestamp;
  if (is_local) {
    time += zone->offset_at(time).value();  // which it learnt as it read the value
  }
  const auto day = chrono::floor<chrono::days>(time);
  const Date date{day};
  const chrono::hh_mm_ss clock{time - day};
  auto made = py::reinterpret_steal<py::object>(PyDateTimeAPI->DateTime_FromDateAndTime(
      static_cast<int>(date.year()), static_cast<int>(unsigned{date.month()}),
      static_cast<int>(unsigned{date.day()}), static_cast<int>(clock.hours().count()),
      static_cast<int>(clock.minutes().count()), static_cast<int>(clock.seconds().count()),
      static_cast<int>(clock.subseconds().count()), is_local ? Py_None : PyDateTime_TimeZone_UTC,
      PyDateTimeAPI->DateTimeType));
  return made ? made : throw py::error_already_set{};
}

}  // namespace

Values values_of(const py::handle& sequence) {
  Values values;
  for (const py::handle& object : sequence) {
    values.push_back(value_of(object));
  }
  return values;
}

std::vector<Values> rows_of(const py::handle& sequences) {
  std::vector<Values> rows;
  for (const py::handle& sequence : sequences) {
    rows.push_back(values_of(sequence));
  }
  return rows;
}

py::tuple to_python(const ResultSet& set) {
  constexpr std::array names{"other",           "number",    "text",     "bytes", "date", "time",
                             "local_timestamp", "timestamp", "interval", "uuid",  "json"};
  py::list columns;
  for (const auto& [name, type] : set.columns) {
    columns.append(py::make_tuple(name, names.at(detail::raw(type))));
  }
  py::object decimal;
  Type type{};
  const detail::Overloaded convert{
      [](std::monostate) -> py::object { return py::none{}; },
      [&](const Decimal& number) -> py::object {
        decimal = decimal ? decimal : py::module_::import("decimal").attr("Decimal");
        return decimal(number.text());
      },
      [](const Bytes& bytes) -> py::object { return py::bytes{detail::as_text(bytes)}; },
      [](const std::string& text) -> py::object { return py::str{text}; },
      [&](Timestamp time) -> py::object { return datetime_of(time, type, set.zone); },
      [](const auto& plain) -> py::object { return py::cast(plain); }};
  py::list rows;
  for (const Values& values : set.rows) {
    const py::tuple row{values.size()};
    for (std::size_t index = 0; index < values.size(); ++index) {
      type = set.columns.at(index).type;
      row[index] = std::visit(convert, values[index].variant());
    }
    rows.append(row);
  }
  return py::make_tuple(columns, rows);
}

}  // namespace xatm::python
