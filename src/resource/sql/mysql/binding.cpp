#include "resource/sql/mysql/binding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/overloaded.hpp"
#include "base/text.hpp"

namespace xatm::detail::mysql {
namespace {

namespace chrono = std::chrono;

constexpr unsigned binary_charset = 63;

MYSQL_BIND make_bind(enum_field_types type, const void* data, std::size_t size = 0) {
  MYSQL_BIND bind{};
  bind.buffer_type = type;
  bind.buffer = const_cast<void*>(data);  // the client only reads parameters
  bind.buffer_length = size;
  return bind;
}

MYSQL_BIND make_bind(enum_field_types type, std::string_view text) {
  return make_bind(type, text.data(), text.size());
}

MYSQL_TIME to_server(Timestamp instant) {
  const auto day = chrono::floor<chrono::days>(instant);
  const chrono::year_month_day date{day};
  const chrono::hh_mm_ss clock{instant - day};
  MYSQL_TIME time{};
  time.year = static_cast<unsigned>(static_cast<int>(date.year()));
  time.month = static_cast<unsigned>(date.month());
  time.day = static_cast<unsigned>(date.day());
  time.hour = static_cast<unsigned>(clock.hours().count());
  time.minute = static_cast<unsigned>(clock.minutes().count());
  time.second = static_cast<unsigned>(clock.seconds().count());
  time.second_part = static_cast<unsigned long>(clock.subseconds().count());
  time.time_type = MYSQL_TIMESTAMP_DATETIME;
  return time;
}

constexpr unsigned vector_type = 242;  // of MySQL 9, which older clients have no name for

// A column comes as its bytes. An expression comes as those or as digits, and nothing says which.
Value decode_bits(const MYSQL_FIELD& field, std::string_view text) {
  const auto fits = [&](std::uint64_t bits) {
    return field.length >= 64 || bits >> field.length == 0;
  };
  std::uint64_t bytes = 0;
  for (const char byte : text) {
    bytes = bytes << 8U | static_cast<unsigned char>(byte);
  }
  const auto digits = parse_number<std::uint64_t>(text);
  if (!digits || !fits(*digits) || (text.size() > 1 && text.front() == '0')) {
    return bytes;
  }
  if (text.size() != (field.length + 7) / 8 || !fits(bytes)) {
    return *digits;
  }
  if (field.org_name_length > 0 && (field.flags & BINARY_FLAG) == 0) {
    return bytes;
  }
  throw Error{Errc::conversion,
              fmt::format("the BIT expression '{}' is {} or {}, and MySQL does not say which",
                          printable(field.name), *digits, bytes),
              "add 0 to it, to make it a number"};
}

Value decode(const MYSQL_FIELD& field, std::string_view text, const Zone& zone) {
  const auto or_text = [&](const auto& parsed) { return parsed ? Value{*parsed} : Value{text}; };
  switch (field.type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR:
      return text.starts_with('-') ? or_text(parse_number<std::int64_t>(text))
                                   : or_text(parse_number<std::uint64_t>(text));
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE: return or_text(parse_number<double>(text));
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL: return Decimal{text};
    case MYSQL_TYPE_BIT: return decode_bits(field, text);
    case MYSQL_TYPE_DATETIME: return zone.read(text);
    case MYSQL_TYPE_TIMESTAMP:
      if (const auto reading = parse_timestamp(text);
          reading && zone.instants_at(*reading).size() > 1) {
        throw Error{Errc::conversion,
                    fmt::format("the TIMESTAMP {} is one of two instants in the session's zone, "
                                "and MySQL does not say which",
                                text),
                    "select its UNIX_TIMESTAMP(), or set time_zone = \"UTC\""};
      }
      return zone.read(text);
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_TIME:
    case MYSQL_TYPE_JSON: return text;
    default: return field.charsetnr == binary_charset ? Value{as_bytes(text)} : Value{text};
  }
}

/// MariaDB sends JSON and UUIDs as text, and says apart what they are.
std::optional<ResultColumn::Type> extended_type([[maybe_unused]] const MYSQL_FIELD& field) {
#ifdef MARIADB_PACKAGE_VERSION_ID
  const auto attribute = [&](mariadb_field_attr_t which) {
    MARIADB_CONST_STRING text{};
    return mariadb_field_attr(&text, &field, which) == 0 ? std::string_view{text.str, text.length}
                                                         : "";
  };
  if (attribute(MARIADB_FIELD_ATTR_FORMAT_NAME) == "json") {
    return ResultColumn::Type::json;
  }
  if (attribute(MARIADB_FIELD_ATTR_DATA_TYPE_NAME) == "uuid") {
    return ResultColumn::Type::uuid;
  }
#endif
  return std::nullopt;
}

ResultColumn::Type type_of(const MYSQL_FIELD& field) {
  using Type = ResultColumn::Type;
  switch (field.type) {
    case MYSQL_TYPE_DATE: return Type::date;
    case MYSQL_TYPE_TIME: return Type::time;
    case MYSQL_TYPE_DATETIME: return Type::local_timestamp;
    case MYSQL_TYPE_TIMESTAMP: return Type::timestamp;
    case MYSQL_TYPE_JSON: return Type::json;
    case MYSQL_TYPE_BIT: return Type::number;
    default: break;
  }
  if (IS_NUM(field.type)) {
    return Type::number;
  }
  return extended_type(field).value_or(field.charsetnr == binary_charset ? Type::bytes
                                                                         : Type::text);
}

/// Where one column of the current row lands. The client writes all but floating point as text.
struct Cell {
  double real = 0;
  std::array<char, 256> text{};
  unsigned long length = 0;
  Flag null{};

  MYSQL_BIND bind(MYSQL_FIELD& field) {
    if (static_cast<unsigned>(field.type) == vector_type) {
      field.type = MYSQL_TYPE_BLOB;  // which is how it travels
    }
    MYSQL_BIND bind = field.type == MYSQL_TYPE_FLOAT || field.type == MYSQL_TYPE_DOUBLE
                          ? make_bind(MYSQL_TYPE_DOUBLE, &real)
                          : make_bind(MYSQL_TYPE_STRING, text.data(), text.size());
    bind.length = &length;
    bind.is_null = &null;
    return bind;
  }
};

bool read_cell(MYSQL_STMT* statement, unsigned column, const Cell& cell, const MYSQL_BIND& bind,
               RowMaker& rows) {
  if (cell.null != Flag{}) {
    rows.add({});
  } else if (bind.buffer_type == MYSQL_TYPE_DOUBLE) {
    rows.add(cell.real);
  } else if (cell.length <= cell.text.size()) {
    rows.add_text({cell.text.data(), cell.length});
  } else {
    std::string whole(cell.length, '\0');
    MYSQL_BIND rest = make_bind(MYSQL_TYPE_STRING, whole);
    if (mysql_stmt_fetch_column(statement, &rest, column, 0) != 0) {
      return false;
    }
    rows.add_text(whole);
  }
  return true;
}

}  // namespace

void require_finite(double number) {
  if (!std::isfinite(number)) {
    throw Error{Errc::conversion, "MySQL has no NaN or infinity", "pass NULL in its place"};
  }
}

bool fits_decimal(const Decimal& number) {
  const std::string& text = number.text();
  const std::size_t point = std::min(text.find('.'), text.size());
  return std::count_if(text.begin(), text.end(), is_digit) <= 65 && text.size() - point <= 31;
}

Timestamp local_time(Timestamp instant, const Zone& zone) {
  require_storable(instant);
  const auto offset = zone.offset_at(instant);
  const Timestamp local = instant + offset.value_or(Zone::Offset{});
  require_storable(local);
  // Of two instants that show the same, the server takes the first.
  if (const auto meant = zone.instants_at(local); !offset || meant.empty() || meant[0] != instant) {
    throw Error{Errc::conversion,
                fmt::format("MySQL cannot be given {} UTC in the session's zone: {}",
                            format_timestamp(instant),
                            offset ? "its clocks have shown that time once already"
                                   : "it knows no offset for that year"),
                "set time_zone = \"UTC\"; a DATETIME also takes the local time as text"};
  }
  return local;
}

RowMaker::RowMaker(MYSQL_RES* result, const Zone* zone, const RowSink& sink)
    : fields_{mysql_fetch_fields(result), mysql_num_fields(result)},
      names_{std::make_shared<std::vector<std::string>>()},
      zone_{zone},
      sink_{sink} {
  for (const MYSQL_FIELD& field : fields_) {
    names_->emplace_back(field.name, field.name_length);
  }
}

std::vector<ResultColumn> RowMaker::columns() const {
  std::vector<ResultColumn> all;
  for (const MYSQL_FIELD& field : fields_) {
    all.push_back({(*names_)[all.size()], type_of(field)});
  }
  return all;
}

void RowMaker::add(Value value) {
  values_.reserve(fields_.size());
  values_.push_back(std::move(value));
  if (values_.size() == fields_.size() && !error_) {
    sink_(Row{names_, std::exchange(values_, {})});
  }
}

void RowMaker::add_text(std::string_view text) {
  Value value;
  try {
    value = zone_ != nullptr ? decode(fields_[values_.size()], text, *zone_) : Value{text};
  } catch (const Error& error) {
    error_ = error;
  }
  add(std::move(value));
}

Parameters::Parameters(std::span<const Value> values, const Zone& zone) {
  binds_.reserve(values.size());
  const Overloaded bind{
      [](std::monostate) { return make_bind(MYSQL_TYPE_NULL, ""); },
      [](const bool& truth) { return make_bind(MYSQL_TYPE_TINY, &truth); },
      [](const std::int64_t& number) { return make_bind(MYSQL_TYPE_LONGLONG, &number); },
      [](const std::uint64_t& number) {
        MYSQL_BIND wide = make_bind(MYSQL_TYPE_LONGLONG, &number);
        wide.is_unsigned = static_cast<Flag>(true);
        return wide;
      },
      [](const double& number) {
        require_finite(number);
        return make_bind(MYSQL_TYPE_DOUBLE, &number);
      },
      [](const Decimal& number) {
        return make_bind(fits_decimal(number) ? MYSQL_TYPE_NEWDECIMAL : MYSQL_TYPE_STRING,
                         number.text());
      },
      [](const std::string& text) {
        return make_bind(is_utf8(text) ? MYSQL_TYPE_STRING : MYSQL_TYPE_BLOB, text);
      },
      [](const Bytes& bytes) { return make_bind(MYSQL_TYPE_BLOB, as_text(bytes)); },
      [&](Timestamp instant) {
        times_.reserve(values.size());  // so that earlier ones never move
        return make_bind(MYSQL_TYPE_DATETIME,
                         &times_.emplace_back(to_server(local_time(instant, zone))));
      }};
  for (const Value& value : values) {
    binds_.push_back(std::visit(bind, value.variant()));
  }
}

std::optional<std::uint64_t> fetch_rows(MYSQL_STMT* statement, RowMaker& rows) {
  std::vector<Cell> cells(rows.fields().size());
  std::vector<MYSQL_BIND> binds;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    binds.push_back(cells[column].bind(statement->fields[column]));
  }
  if (mysql_stmt_bind_result(statement, binds.data()) != Flag{}) {
    return std::nullopt;
  }
  for (std::uint64_t count = 0;; ++count) {
    const int fetched = mysql_stmt_fetch(statement);
    if (fetched != 0 && fetched != MYSQL_DATA_TRUNCATED) {
      return fetched == MYSQL_NO_DATA ? std::optional{count} : std::nullopt;
    }
    for (unsigned column = 0; column < cells.size() && rows.wants_rows(); ++column) {
      if (!read_cell(statement, column, cells[column], binds[column], rows)) {
        return std::nullopt;
      }
    }
  }
}

}  // namespace xatm::detail::mysql
