#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace xatm {

/// Durations, in cumulative buckets as Prometheus has them.
struct Histogram {
  struct Bucket {
    std::chrono::microseconds at_most{};
    std::uint64_t count = 0;
  };
  std::vector<Bucket> buckets{};
  std::uint64_t count = 0;  ///< Of all durations, also those beyond the last bucket.
  std::chrono::microseconds sum{};
};

/// What one Manager has done since it was made. Later releases may add fields.
struct Metrics {
  /// Each transaction that has ended is in one of these four; run()'s attempts count one by one.
  std::uint64_t committed = 0;
  std::uint64_t rolled_back = 0;
  std::uint64_t in_doubt = 0;
  std::uint64_t mixed = 0;

  std::uint64_t left_pending = 0;  ///< Commits whose receipt listed a pending resource.
  std::uint64_t retried = 0;
  std::uint64_t recovered_branches = 0;

  Histogram transaction_time{};  ///< From begin to receipt, of those that committed.
  Histogram prepare_time{};
  Histogram log_time{};
  Histogram commit_time{};  ///< Phase two, or the only phase.

  std::uint64_t serialization_failures = 0;  ///< Rollbacks with Errc::serialization.
  std::uint64_t exclusive_fallbacks = 0;     ///< Times that run() took strict for serializable.
};

}  // namespace xatm
