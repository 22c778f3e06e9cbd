#pragma once

#include <mutex>
#include <xatm/metrics.hpp>

#include "base/time.hpp"

namespace xatm::detail {

/// Keeps a Manager's Metrics. Thread-safe.
class Meter {
 public:
  using Counter = std::uint64_t Metrics::*;

  Meter();
  void count(Counter counter);
  /// Adds the time from `start` until now.
  void time(Histogram Metrics::*histogram, Deadline start);
  [[nodiscard]] Metrics read() const;

 private:
  mutable std::mutex mutex_;
  Metrics metrics_;
};

}  // namespace xatm::detail
