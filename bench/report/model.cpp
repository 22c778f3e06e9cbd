#include "report/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

namespace xatm::report {

std::string_view name(Pattern pattern) {
  constexpr std::array names{"local", "xa", "saga", "tcc", "undo", "outbox", "half"};
  return names.at(static_cast<std::size_t>(pattern));
}

std::string_view label(Pattern pattern) {
  constexpr std::array labels{"Local commits", "XA",     "Saga",         "TCC",
                              "Undo log",      "Outbox", "Half messages"};
  return labels.at(static_cast<std::size_t>(pattern));
}

Spread Spread::of(std::vector<double> samples) {
  if (samples.empty() || std::ranges::any_of(samples, [](double x) { return std::isnan(x); })) {
    throw std::invalid_argument{"a spread needs samples, and each must be a number"};
  }
  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  return {.median = (samples[(count - 1) / 2] + samples[count / 2]) / 2,
          .lowest = samples.front(),
          .highest = samples.back()};
}

Order compare(const Spread& left, const Spread& right, double factor) {
  const auto clearly_below = [factor](const Spread& low, const Spread& high) {
    return low.highest < high.lowest && high.median >= factor * low.median;
  };
  if (clearly_below(left, right)) {
    return Order::lower;
  }
  return clearly_below(right, left) ? Order::higher : Order::too_close;
}

Answer is(Order found, Order asked) {
  if (found == Order::too_close) {
    return Answer::too_close;
  }
  return found == asked ? Answer::yes : Answer::no;
}

void Findings::append(const Findings& more) {
  exhibits.insert(exhibits.end(), more.exhibits.begin(), more.exhibits.end());
  explanation = fmt::format("{} {}", explanation, more.explanation);
  verdicts.insert(verdicts.end(), more.verdicts.begin(), more.verdicts.end());
  caveats.insert(caveats.end(), more.caveats.begin(), more.caveats.end());
}

std::string figure(double value) {
  if (value == 0 || !std::isfinite(value)) {
    return value == 0 ? "0" : fmt::format("{}", value);
  }
  const double rounded = std::stod(fmt::format("{:.2e}", value));
  if (std::abs(rounded) < 1000) {
    return fmt::format("{}", rounded);
  }
  std::string digits = fmt::format("{:.0f}", std::abs(rounded));
  for (std::size_t end = digits.size(); end > 3; end -= 3) {
    digits.insert(end - 3, 1, ',');
  }
  return fmt::format("{}{}", rounded < 0 ? "-" : "", digits);
}

}  // namespace xatm::report
