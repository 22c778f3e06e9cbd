#include "base/time.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace xatm::detail {
namespace {

namespace chrono = std::chrono;

struct Unit {
  std::string_view suffix;
  Millis length;
};
constexpr std::array<Unit, 5> units{{{"d", chrono::days{1}},
                                     {"h", chrono::hours{1}},
                                     {"m", chrono::minutes{1}},
                                     {"s", chrono::seconds{1}},
                                     {"ms", Millis{1}}}};

/// Consumes a timestamp from the left, remembering whether anything was amiss.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_{text} {}

  bool skip(char wanted) {
    const bool found = rest_.starts_with(wanted);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  unsigned digits(std::size_t count) {
    const auto number = parse_number<unsigned>(rest_.substr(0, count));
    good_ = good_ && number && rest_.size() >= count;
    rest_.remove_prefix(std::min(count, rest_.size()));
    return number.value_or(0);
  }

  chrono::seconds clock_time() {
    chrono::seconds time = chrono::hours{digits(2)};
    time += chrono::minutes{skip(':') ? digits(2) : 0};
    return time + chrono::seconds{skip(':') ? digits(2) : 0};
  }

  chrono::microseconds fraction() {
    unsigned micros = 0;
    for (unsigned scale = 100'000; scale > 0 && !rest_.empty() && is_digit(rest_[0]); scale /= 10) {
      micros += scale * digits(1);
    }
    return chrono::microseconds{micros};
  }

  [[nodiscard]] bool finished() const { return good_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool good_ = true;
};

}  // namespace

std::string format_timestamp(Timestamp time) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{day};
  const chrono::hh_mm_ss clock{time - day};
  return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  Scanner in{text};
  const chrono::year year{static_cast<int>(in.digits(4))};
  const chrono::month month{in.skip('-') ? in.digits(2) : 0};
  const chrono::year_month_day date{year, month, chrono::day{in.skip('-') ? in.digits(2) : 0}};
  if (!date.ok()) {
    return std::nullopt;
  }
  Timestamp time = chrono::sys_days{date};
  if (in.skip(' ') || in.skip('T')) {
    time += in.clock_time();
    if (in.skip('.')) {
      time += in.fraction();
    }
    if (in.skip('+')) {
      time -= in.clock_time();
    } else if (in.skip('-')) {
      time += in.clock_time();
    } else {
      in.skip('Z');
    }
  }
  return in.finished() ? std::optional{time} : std::nullopt;
}

std::optional<Millis> parse_duration(std::string_view text) {
  constexpr Millis longest = chrono::days{36'500};
  for (const Unit& unit : units) {
    if (!text.ends_with(unit.suffix)) {
      continue;
    }
    const auto count = parse_number<double>(text.substr(0, text.size() - unit.suffix.size()));
    const double millis = count.value_or(-1) * static_cast<double>(unit.length.count());
    if (millis >= 0 && millis <= static_cast<double>(longest.count())) {
      return Millis{std::llround(millis)};
    }
  }
  return std::nullopt;
}

std::string format_duration(Millis duration) {
  for (const Unit& unit : units) {
    if (duration >= unit.length && duration % unit.length == Millis::zero()) {
      return fmt::format("{}{}", duration / unit.length, unit.suffix);
    }
  }
  return fmt::format("{}ms", duration.count());
}

}  // namespace xatm::detail
