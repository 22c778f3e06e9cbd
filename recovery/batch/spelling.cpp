#include "spelling.hpp"

#include <fmt/format.h>

#include <array>
#include <regex>

#include "base/text.hpp"
#include "base/time.hpp"

namespace xatm::cli {
namespace {

using namespace detail;
constexpr auto npos = std::string_view::npos;

/// With both no-break spaces, and the Swiss apostrophe in both shapes.
constexpr std::array<std::string_view, 7> group_marks{",",      ".", " ",     "\u00A0",
                                                      "\u202F", "'", "\u2019"};

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

/// The digits of "1,234,567", if every group after the first has three.
std::optional<std::string> ungroup(std::string_view text, std::string_view mark) {
  const std::size_t first = text.find(mark);
  if (first == 0 || first > 3 || text.starts_with('0')) {
    return std::nullopt;
  }
  std::string digits{text.substr(0, first)};
  for (text.remove_prefix(first); !text.empty(); text.remove_prefix(mark.size() + 3)) {
    if (!text.starts_with(mark) || text.size() < mark.size() + 3) {
      return std::nullopt;
    }
    digits += text.substr(mark.size(), 3);
  }
  return is_digits(digits) ? std::optional{digits} : std::nullopt;
}

/// A number without a sign, as SQL writes it.
std::optional<std::string> read_with(std::string_view text, DecimalMark mark) {
  const std::size_t at = text.find(static_cast<char>(mark));
  const std::string_view whole = at == 0 ? "0" : text.substr(0, at);
  if (at != npos && !is_digits(text.substr(at + 1))) {
    return std::nullopt;
  }
  const std::string fraction = at == npos ? "" : '.' + std::string{text.substr(at + 1)};
  if (is_digits(whole)) {
    return std::string{whole} + fraction;
  }
  for (const std::string_view group_mark : group_marks) {
    if (const auto digits = ungroup(whole, group_mark)) {
      return *digits + fraction;
    }
  }
  return std::nullopt;
}

/// From 1, or 0 for none.
unsigned month_named(std::string_view name) {
  constexpr std::array<std::string_view, 12> months{
      "January", "February", "March",     "April",   "May",      "June",
      "July",    "August",   "September", "October", "November", "December"};
  for (unsigned month = 0; month < months.size(); ++month) {
    if (name.size() >= 3 && equal_but_for_case(name, months.at(month).substr(0, name.size()))) {
      return month + 1;
    }
  }
  return 0;
}

std::size_t size_of_sign(std::string_view text) {
  constexpr std::string_view typeset_minus = "\u2212";
  if (text.starts_with(typeset_minus)) {
    return typeset_minus.size();
  }
  return text.starts_with('+') || text.starts_with('-') ? 1 : 0;
}

/// "2026-12-31" from its three parts in any order, which may not be a day. `seen` is the order that
/// earlier dates have shown by themselves.
std::string iso_date(std::array<std::string, 3> parts, char separator,
                     std::optional<DateOrder> order, std::optional<DateOrder>& seen) {
  if (parts[0].size() == 4 && is_digits(parts[0])) {
    std::swap(parts[0], parts[2]);
    order = DateOrder::dmy;
  }
  if (!is_digits(parts[0]) || !is_digits(parts[1])) {
    order = is_digits(parts[0]) ? DateOrder::dmy : DateOrder::mdy;
  }
  const auto number = [&](std::size_t part) {
    return parse_number<unsigned>(parts.at(part)).value_or(month_named(parts.at(part)));
  };
  if (parts[2].size() != 4) {
    throw Error{Errc::usage, "does not say its century", "write the year in four digits"};
  }
  if (!order && number(0) != number(1)) {
    if (separator != '.' && std::max(number(0), number(1)) <= 12) {
      throw Error{Errc::usage, "is ambiguous: either number may be the month",
                  "add --date-order dmy or --date-order mdy"};
    }
    order = separator == '.' || number(0) > 12 ? DateOrder::dmy : DateOrder::mdy;
    if (std::min(number(0), number(1)) <= 12 &&
        std::exchange(seen, order).value_or(*order) != order) {
      throw Error{Errc::usage, "has its day and month in another order than the lines above it",
                  "make them agree, or add --date-order dmy or --date-order mdy"};
    }
  }
  const std::size_t day = order == DateOrder::dmy ? 0 : 1;
  return fmt::format("{}-{:02}-{:02}", parts[2], number(1 - day), number(day));
}

/// " 17:30:00+01:00" from "5:30 PM +0100"; nothing if it is not a time.
std::optional<std::string> iso_clock(const std::string& text) {
  static const std::regex pattern{
      R"((\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([AaPp])?(?:\.?[Mm]\.?)? ?(?:(Z|UTC)|([-+]\d\d):?(\d\d)?)?)"};
  std::smatch parts;
  if (!std::regex_match(text, parts, pattern)) {
    return std::nullopt;
  }
  int hour = std::stoi(parts[1]);
  if (parts[5].matched && hour <= 12) {
    hour = hour % 12 + (equal_but_for_case(parts[5].str(), "p") ? 12 : 0);
  }
  const std::string zone =
      parts[7].matched ? parts[7].str() + ':' + (parts[8].matched ? parts[8].str() : "00") : "";
  return fmt::format(" {:02}:{}:{}{}{}{}", hour, parts[2].str(),
                     parts[3].matched ? parts[3].str() : "00", parts[4].matched ? "." : "",
                     parts[4].str(), parts[6].matched ? "Z" : zone);
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = npos; text.size() != before;) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00A0"}) {
      text.remove_prefix(text.starts_with(space) ? space.size() : 0);
      text.remove_suffix(text.ends_with(space) ? space.size() : 0);
    }
  }
  return text;
}

Spelling::Spelling(const Column* type, Conventions conventions, char separator)
    : kind_{type != nullptr ? type->kind : Column::Kind::text},
      takes_words_{kind_ == Column::Kind::boolean ||
                   (type != nullptr && type->type == "tinyint(1)")},
      conventions_{conventions},
      doubts_points_{separator == ';' || (type != nullptr && type->width.value_or(3) < 3)} {}

bool Spelling::is_verbatim() const { return wanted().empty(); }

std::string_view Spelling::wanted() const {
  switch (kind_) {
    case Column::Kind::integer: return "a whole number";
    case Column::Kind::decimal:
    case Column::Kind::real: return "a number";
    case Column::Kind::boolean: return "true or false";
    case Column::Kind::date:
    case Column::Kind::timestamp:
      return conventions_.date_order ? "a date, by --date-order" : "a date";
    case Column::Kind::time: return "a time";
    default: return "";
  }
}

std::optional<Value> Spelling::read_number(std::string_view text) {
  const std::size_t sign = size_of_sign(text);
  const bool is_negative = sign > 0 && !text.starts_with('+');
  const std::string_view digits = text.substr(sign);
  if (is_digits(digits) && sign <= 1) {
    return text;
  }
  // An exponent in any other column may hide digits that a spreadsheet has lost.
  if (kind_ == Column::Kind::real && digits.find_first_of("eEnN") != npos &&
      parse_number<double>(text)) {
    return text;
  }
  const auto given = conventions_.decimal_mark;
  const auto by_point =
      given == DecimalMark::comma ? std::nullopt : read_with(digits, DecimalMark::point);
  auto by_comma =
      given == DecimalMark::point ? std::nullopt : read_with(digits, DecimalMark::comma);
  const bool is_plain = by_point == digits && !doubts_points_;
  if (by_point && by_comma && by_point != by_comma && !is_plain) {
    throw Error{Errc::usage, "is ambiguous: it may hold thousands or decimals",
                "add --decimal-mark point or --decimal-mark comma"};
  }
  if (by_point != by_comma) {
    const DecimalMark mark = by_point ? DecimalMark::point : DecimalMark::comma;
    if (std::exchange(mark_seen_, mark).value_or(mark) != mark) {
      throw Error{Errc::usage, "has another decimal mark than the lines above it",
                  "make them agree, or add --decimal-mark point or --decimal-mark comma"};
    }
  }
  auto number = by_point ? by_point : by_comma;
  if (number && kind_ == Column::Kind::integer) {
    const std::size_t point = std::min(number->find('.'), number->size());
    number = number->find_first_not_of('0', point + 1) == npos
                 ? std::optional{number->substr(0, point)}
                 : std::nullopt;
  }
  return number ? std::optional{Value{(is_negative ? "-" : "") + *number}} : std::nullopt;
}

std::optional<Value> Spelling::read_date(std::string_view text) {
  constexpr std::size_t date_size = 10;
  constexpr std::size_t longest = 60;
  std::string iso{text};
  if (!parse_timestamp(iso)) {
    static const std::regex pattern{
        R"((\d{4})(\d\d)(\d\d)|(\d+|[A-Za-z]+)([-/. ]) ?(\d\d?|[A-Za-z]+)[-/., ] ?(\d+)(?:(?:T|,? +)(.+))?)"};
    std::smatch parts;
    if (iso.size() > longest || !std::regex_match(iso, parts, pattern)) {
      return text.ends_with("infinity") ? std::optional{Value{text}} : std::nullopt;
    }
    const auto clock = parts[8].matched ? iso_clock(parts[8]) : "";
    if (!clock) {
      return std::nullopt;
    }
    iso = parts[1].matched ? iso_date({parts[1], parts[2], parts[3]}, '-', {}, order_seen_)
                           : iso_date({parts[4], parts[6], parts[7]}, parts[5].str().front(),
                                      conventions_.date_order, order_seen_) +
                                 *clock;
  }
  const auto instant = parse_timestamp(iso);
  if (!instant) {
    return std::nullopt;
  }
  if (kind_ == Column::Kind::date && iso.find_first_of("123456789", date_size) == npos) {
    return iso.substr(0, date_size);
  }
  if (iso.size() > date_size) {
    iso[date_size] = ' ';
  }
  return iso.find_first_of("+-Z", date_size) != npos ? Value{*instant} : Value{iso};
}

std::optional<Value> Spelling::read(std::string_view cell) {
  const std::string_view text = is_digits(cell) ? cell : trimmed(cell);
  if (text.empty()) {
    return Value{};
  }
  if (kind_ == Column::Kind::date || kind_ == Column::Kind::timestamp) {
    return read_date(text);
  }
  if (kind_ == Column::Kind::time) {
    const auto clock = text.size() < 40 && text.find_first_of("aApP") != npos
                           ? iso_clock(std::string{text})
                           : std::nullopt;
    return clock ? Value{clock->substr(1)} : Value{text};
  }
  if (takes_words_ && !is_digit(text.front())) {
    for (const std::string_view word : {"true", "t", "yes", "y", "false", "f", "no", "n"}) {
      if (equal_but_for_case(text, word)) {
        return word.front() == 't' || word.front() == 'y' ? "1" : "0";
      }
    }
  }
  return kind_ == Column::Kind::boolean && text != "0" && text != "1" ? std::nullopt
                                                                      : read_number(text);
}

}  // namespace xatm::cli
