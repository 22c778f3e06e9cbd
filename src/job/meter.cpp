#include "job/meter.hpp"

namespace xatm::detail {

using std::chrono::microseconds;

Meter::Meter() {
  Histogram empty;
  for (microseconds decade{100}; decade < std::chrono::seconds{100}; decade *= 10) {
    for (const microseconds bound : {decade, decade * 5 / 2, decade * 5}) {
      empty.buckets.push_back({bound, 0});
    }
  }
  metrics_.transaction_time = metrics_.prepare_time = metrics_.log_time = metrics_.commit_time =
      empty;
}

void Meter::count(Counter counter) {
  const std::lock_guard lock{mutex_};
  ++(metrics_.*counter);
}

void Meter::time(Histogram Metrics::*histogram, Deadline start) {
  const auto spent = std::chrono::ceil<microseconds>(Clock::now() - start);
  const std::lock_guard lock{mutex_};
  Histogram& times = metrics_.*histogram;
  ++times.count;
  times.sum += spent;
  for (Histogram::Bucket& bucket : times.buckets) {
    bucket.count += spent <= bucket.at_most ? 1 : 0;
  }
}

Metrics Meter::read() const {
  const std::lock_guard lock{mutex_};
  return metrics_;
}

}  // namespace xatm::detail
