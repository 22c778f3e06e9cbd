#include "flex/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <xatm/error.hpp>

#include "base/text.hpp"

namespace xatm::detail {

void require_name(std::string_view what, std::string_view name) {
  if (name.empty() || name.size() > limits::flex_name || printable(name) != name) {
    throw Error{Errc::usage,
                fmt::format("'{}' cannot be the name of {}", printable(name.substr(0, 80)), what),
                fmt::format("use 1 to {} bytes of printable text", limits::flex_name)};
  }
}

void validate(const flex::Retry& retry) {
  if (retry.attempts == 0 || retry.first_pause < Millis{1} ||
      retry.longest_pause < retry.first_pause || retry.longest_pause > longest_wait) {
    throw Error{Errc::usage, "the Retry settings are impossible",
                "allow at least one attempt, and keep 1ms <= first_pause <= longest_pause <= 24h"};
  }
}

Millis pause_after(const flex::Retry& retry, std::size_t failures) {
  // 30 doublings take the shortest pause past the longest, and cannot overflow.
  const std::size_t doublings = std::clamp<std::size_t>(failures, 1, 31) - 1;
  return std::min(retry.longest_pause, retry.first_pause * (Millis::rep{1} << doublings));
}

}  // namespace xatm::detail
