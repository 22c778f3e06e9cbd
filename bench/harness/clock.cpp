#include "harness/clock.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace xatm::bench {

void Durations::add(const Durations& others) {
  samples_.insert(samples_.end(), others.samples_.begin(), others.samples_.end());
}

double Durations::quantile_ms(double fraction) const {
  if (samples_.empty()) {
    return 0;
  }
  std::vector<double> sorted = samples_;
  std::sort(sorted.begin(), sorted.end());
  const auto rank = static_cast<std::size_t>(std::ceil(fraction * static_cast<double>(size())));
  return sorted[std::clamp<std::size_t>(rank, 1, size()) - 1];
}

double Durations::mean_ms() const {
  return samples_.empty()
             ? 0
             : std::accumulate(samples_.begin(), samples_.end(), 0.0) / static_cast<double>(size());
}

}  // namespace xatm::bench
