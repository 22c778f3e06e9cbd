#include "resource/sql/zone.hpp"

#include <fmt/format.h>

#include <array>
#include <xatm/error.hpp>

#include "base/time.hpp"

namespace xatm::detail {
namespace {

/// Both servers skip it after a time, and Value::as() does not, so it is never taken for UTC.
constexpr std::string_view no_instant = " \t";

}  // namespace

void Zone::sample(Offsets& offsets, Second from, Offset step, int steps) const {
  std::vector<Second> instants;
  for (int index = 0; index <= steps; ++index) {
    instants.push_back(from + index * step);
  }
  const Result answer = source_(instants);
  std::optional<Offset> previous;
  for (std::size_t index = 0; index < instants.size(); ++index) {
    const auto seconds = answer[0][index].as<std::optional<std::int64_t>>();
    const auto offset = seconds ? std::optional{Offset{*seconds}} : std::nullopt;
    if (index == 0 || offset != previous) {
      offsets[instants[index]] = offset;
    }
    // A change is narrowed from a day to five minutes, and then to its second.
    if (index > 0 && offset != previous && step > Offset{1}) {
      const Offset finer{step > Offset{300} ? 300 : 1};
      sample(offsets, instants[index - 1], finer, static_cast<int>(step / finer));
    }
    previous = offset;
  }
}

std::optional<Zone::Offset> Zone::offset_at(Timestamp instant) const {
  using std::chrono::days;
  if (!source_) {
    return fixed_;
  }
  const auto year = std::chrono::year_month_day{std::chrono::floor<days>(instant)}.year();
  const std::lock_guard lock{mutex_};
  auto known = years_.find(year);
  if (known == years_.end()) {
    Offsets offsets;
    sample(offsets, std::chrono::sys_days{year / 1 / 1}, days{1}, 366);
    known = years_.emplace(year, std::move(offsets)).first;
  }
  return std::prev(known->second.upper_bound(std::chrono::floor<Offset>(instant)))->second;
}

std::vector<Timestamp> Zone::instants_at(Timestamp reading) const {
  constexpr std::chrono::days day{1};
  std::vector<Timestamp> instants;
  for (const Timestamp near : std::array<Timestamp, 2>{reading - day, reading + day}) {
    const auto offset = offset_at(near);
    if (offset && offset_at(reading - *offset) == offset &&
        (instants.empty() || instants.front() != reading - *offset)) {
      instants.push_back(reading - *offset);
    }
  }
  return instants;
}

std::optional<Timestamp> Zone::instant_at(Timestamp reading) const {
  const std::vector<Timestamp> instants =
      source_ ? instants_at(reading) : std::vector{reading - fixed_};
  return instants.size() == 1 && is_storable(instants.front()) ? std::optional{instants.front()}
                                                               : std::nullopt;
}

Value Zone::read(std::string_view text) const {
  const auto reading = parse_timestamp(text);
  if (!reading) {
    return text;  // a zero date, or infinity
  }
  const auto instant = instant_at(*reading);
  return instant ? Value{*instant} : Value{std::string{text}.append(no_instant)};
}

void Zone::admit(std::string_view text) const {
  if (!text.ends_with(no_instant)) {
    return;
  }
  text.remove_suffix(no_instant.size());
  // MySQL knows no offsets from before 1970, so another local zone is taken to be its own.
  const auto reading = parse_timestamp(text);
  if (reading && instant_at(*reading) && (this == &Zones::utc() || *reading >= Timestamp{})) {
    throw Error{Errc::conversion,
                fmt::format("the local time {} was no one instant in the zone that it was read in, "
                            "and this session is in another",
                            text),
                "select it as text to keep what the clock showed, or convert it in SQL"};
  }
}

const Zone& Zones::utc() {
  static const Zone zone;
  return zone;
}

}  // namespace xatm::detail
