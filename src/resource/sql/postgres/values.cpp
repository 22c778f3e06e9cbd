#include "resource/sql/postgres/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <new>

#include "base/text.hpp"

namespace xatm::detail::postgres {
namespace {

/// Built-in type ids, which never change.
namespace oid {
constexpr Oid boolean = 16;
constexpr Oid bytea = 17;
constexpr Oid int8 = 20;
constexpr Oid int2 = 21;
constexpr Oid int4 = 23;
constexpr Oid text = 25;
constexpr Oid json = 114;
constexpr Oid float4 = 700;
constexpr Oid float8 = 701;
constexpr Oid bpchar = 1042;
constexpr Oid varchar = 1043;
constexpr Oid date = 1082;
constexpr Oid time = 1083;
constexpr Oid timestamp = 1114;
constexpr Oid timestamptz = 1184;
constexpr Oid interval = 1186;
constexpr Oid timetz = 1266;
constexpr Oid bit = 1560;
constexpr Oid varbit = 1562;
constexpr Oid numeric = 1700;
constexpr Oid uuid = 2950;
constexpr Oid jsonb = 3802;
constexpr Oid first_not_built_in = 10000;
}  // namespace oid

constexpr std::size_t longest_value = std::size_t{1} << 30U;

Bytes unescape(const char* text) {
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes{
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem};
  if (!bytes) {
    throw std::bad_alloc{};
  }
  return as_bytes({reinterpret_cast<const char*>(bytes.get()), size});
}

/// What has no counterpart here, such as a NaN numeric or an infinite timestamp, stays text.
Value decode(Oid type, std::string_view text, const Zone& zone) {
  const auto or_text = [&](const auto& parsed) { return parsed ? Value{*parsed} : Value{text}; };
  switch (type) {
    case oid::boolean: return text == "t";
    // NOLINTNEXTLINE(*-stringview-data-usage): libpq ends each value with a NUL
    case oid::bytea: return unescape(text.data());
    case oid::int2:
    case oid::int4:
    case oid::int8: return or_text(parse_number<std::int64_t>(text));
    case oid::float4: return or_text(parse_number<float>(text));
    case oid::float8: return or_text(parse_number<double>(text));
    case oid::numeric: return is_digit(text.back()) ? Value{Decimal{text}} : Value{text};
    case oid::timestamp: return zone.read(text);
    case oid::timestamptz: return or_text(parse_timestamp(text));
    default: return text;
  }
}

ResultColumn::Type type_of(Oid type) {
  using Type = ResultColumn::Type;
  switch (type) {
    case oid::int2:
    case oid::int4:
    case oid::int8:
    case oid::float4:
    case oid::float8:
    case oid::numeric: return Type::number;
    case oid::text:
    case oid::bpchar:
    case oid::varchar: return Type::text;
    case oid::bytea: return Type::bytes;
    case oid::date: return Type::date;
    case oid::time:
    case oid::timetz: return Type::time;
    case oid::timestamp: return Type::local_timestamp;
    case oid::timestamptz: return Type::timestamp;
    case oid::interval: return Type::interval;
    case oid::uuid: return Type::uuid;
    case oid::json:
    case oid::jsonb: return Type::json;
    default: return Type::other;
  }
}

}  // namespace

std::vector<ResultColumn> columns_of(const PGresult* result) {
  std::vector<ResultColumn> columns;
  for (int column = 0; column < PQnfields(result); ++column) {
    columns.push_back({PQfname(result, column), type_of(PQftype(result, column))});
  }
  return columns;
}

std::string local_text(Timestamp time, const Zone& zone) {
  require_storable(time);
  const Zone::Offset offset = zone.offset_at(time).value();
  require_storable(time + offset);
  const std::chrono::hh_mm_ss clock{offset};
  return format_timestamp(time + offset) +
         (offset == Zone::Offset{}
              ? "+00"
              : fmt::format("{}{:02}:{:02}:{:02}", clock.is_negative() ? '-' : '+',
                            clock.hours().count(), clock.minutes().count(),
                            clock.seconds().count()));
}

std::optional<Target> target_of(Oid type) {
  switch (type) {
    case oid::bit:
    case oid::varbit: return Target::bits;
    case oid::bytea: return Target::bytes;
    case oid::text:
    case oid::bpchar:
    case oid::varchar: return Target::text;
    default: return type < oid::first_not_built_in ? std::optional{Target::other} : std::nullopt;
  }
}

Target target_of(std::string_view output_function) {
  if (output_function == "bit_out" || output_function == "varbit_out") {
    return Target::bits;
  }
  if (output_function == "textout" || output_function.ends_with("charout")) {
    return Target::text;
  }
  return output_function == "byteaout" ? Target::bytes : Target::other;
}

std::optional<Error> Parameters::misfit(const Doubt& doubt, Target target) {
  const auto refusal = [&](std::string_view fault, std::string remedy) {
    return Error{Errc::conversion, fmt::format("the value for ${} is {}", doubt.value + 1, fault),
                 std::move(remedy)};
  };
  if (doubt.kind == Doubt::Kind::number_like_bits && target == Target::bits) {
    return refusal("a number, and PostgreSQL would take its decimal digits for bits",
                   fmt::format("cast it, as in ${}::bigint::bit(16), or pass the bits as text",
                               doubt.value + 1));
  }
  if (doubt.kind == Doubt::Kind::text_with_escape && target == Target::bytes) {
    return refusal("text with a backslash, which a bytea column takes for an escape",
                   "pass xatm::Bytes");
  }
  if (doubt.kind == Doubt::Kind::bytes && target != Target::bytes && target != Target::text) {
    return refusal("bytes, and its column holds neither bytes nor text",
                   "pass a value of the column's own type");
  }
  return std::nullopt;
}

Parameters::Parameters(std::span<const Value> values, std::span<const Assignment> assignments,
                       const Zone& zone)
    : types_(values.size()),
      pointers_(values.size()),
      lengths_(values.size()),
      formats_(values.size()) {
  texts_.reserve(values.size());  // so that earlier ones never move
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Value::Variant& value = values[index].variant();
    if (const auto* bytes = std::get_if<Bytes>(&value)) {
      if (bytes->size() >= longest_value) {
        throw Error{Errc::limit, "PostgreSQL holds no value of 1 GiB or more", "split it"};
      }
      types_[index] = oid::bytea;
      pointers_[index] = as_text(*bytes).data();
      lengths_[index] = static_cast<int>(bytes->size());
      formats_[index] = 1;
    } else if (const auto* text = std::get_if<std::string>(&value)) {
      if (text->find('\0') != std::string::npos) {
        throw Error{Errc::conversion, "PostgreSQL text cannot hold a NUL character",
                    "pass xatm::Bytes, for a bytea column"};
      }
      zone.admit(*text);
      pointers_[index] = text->c_str();
    } else if (const auto* time = std::get_if<Timestamp>(&value)) {
      pointers_[index] = texts_.emplace_back(local_text(*time, zone)).c_str();
    } else if (!values[index].is_null()) {
      pointers_[index] = texts_.emplace_back(values[index].as<std::string>()).c_str();
      if (texts_.back().size() > 1 && texts_.back().find_first_not_of("01") == std::string::npos) {
        doubts_.push_back({index, Doubt::Kind::number_like_bits});
      }
    }
  }
  for (const Assignment& assignment : assignments) {
    const std::size_t index = assignment.value;
    const auto* text =
        index < values.size() ? std::get_if<std::string>(&values[index].variant()) : nullptr;
    if (text != nullptr && text->find('\\') != std::string::npos) {
      doubts_.push_back({index, Doubt::Kind::text_with_escape});
    } else if (index < values.size() && std::exchange(types_[index], 0) == oid::bytea) {
      doubts_.push_back({index, Doubt::Kind::bytes});
    }
  }
}

std::optional<Error> RowReader::read(const PGresult* result) {
  if (!sink_ || PQntuples(result) == 0) {
    return std::nullopt;
  }
  const int columns = PQnfields(result);
  if (!names_ || PQresultStatus(result) != PGRES_SINGLE_TUPLE) {
    names_ = std::make_shared<std::vector<std::string>>();
    for (int column = 0; column < columns; ++column) {
      names_->emplace_back(PQfname(result, column));
    }
  }
  for (int row = 0; row < PQntuples(result); ++row) {
    Values values;
    values.reserve(names_->size());
    try {
      for (int column = 0; column < columns; ++column) {
        const std::string_view text{PQgetvalue(result, row, column),
                                    static_cast<std::size_t>(PQgetlength(result, row, column))};
        values.push_back(PQgetisnull(result, row, column) != 0
                             ? Value{}
                             : decode(PQftype(result, column), text, zone_));
      }
    } catch (const Error& error) {
      return error;
    }
    sink_(Row{names_, std::move(values)});
  }
  return std::nullopt;
}

}  // namespace xatm::detail::postgres
