#pragma once

#include <chrono>
#include <vector>

namespace xatm::bench {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Milliseconds = std::chrono::duration<double, std::milli>;
using Seconds = std::chrono::duration<double>;

class Stopwatch {
 public:
  [[nodiscard]] Seconds elapsed() const { return Clock::now() - start_; }

 private:
  Instant start_ = Clock::now();
};

/// Measured durations, all of them kept.
class Durations {
 public:
  void add(Milliseconds duration) { samples_.push_back(duration.count()); }
  void add(const Durations& others);

  [[nodiscard]] std::size_t size() const { return samples_.size(); }
  /// By nearest rank, so the p99 of under 100 samples is their largest. 0 if there are none.
  [[nodiscard]] double quantile_ms(double fraction) const;
  [[nodiscard]] double median_ms() const { return quantile_ms(0.5); }
  [[nodiscard]] double p99_ms() const { return quantile_ms(0.99); }
  [[nodiscard]] double mean_ms() const;

 private:
  std::vector<double> samples_;
};

}  // namespace xatm::bench
