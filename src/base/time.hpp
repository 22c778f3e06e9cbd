#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <xatm/value.hpp>

namespace xatm::detail {

using Deadline = std::chrono::steady_clock::time_point;
using Millis = std::chrono::milliseconds;

/// The steady clock of the calling thread's Runtime.
struct Clock {
  [[nodiscard]] static Deadline now();
};

/// The most that any setting may ask to wait.
inline constexpr Millis longest_wait = std::chrono::hours{24};

/// A deadline to sleep until in a loop. Some standard libraries overflow on Deadline::max(), and
/// return at once.
[[nodiscard]] inline Deadline within_an_hour(Deadline deadline) {
  return std::min(deadline, Clock::now() + std::chrono::hours{1});
}

/// Whether it lies in the years that both servers hold.
[[nodiscard]] constexpr bool is_storable(Timestamp time) {
  using std::chrono::sys_days;
  using std::chrono::year;
  return time >= sys_days{year{1} / 1 / 1} && time < sys_days{year{10'000} / 1 / 1};
}

/// For people to read. No decision ever rests on it.
[[nodiscard]] Timestamp wall_time();

/// "2026-12-25 20:41:35.000000", in UTC.
[[nodiscard]] std::string format_timestamp(Timestamp time);

/// A date, with an optional time, fraction and offset, as either server prints them.
[[nodiscard]] std::optional<Timestamp> parse_timestamp(std::string_view text);

/// A number and a unit: "250ms", "1.5s", "2m", "1h" or "30d".
[[nodiscard]] std::optional<Millis> parse_duration(std::string_view text);

/// In the largest unit that leaves it whole.
[[nodiscard]] std::string format_duration(Millis duration);

}  // namespace xatm::detail
