#pragma once

#include <cstdint>
#include <string>

#include "harness/standings.hpp"

namespace xatm::bench {

/// Of the whole process, so the benchmark's own memory and the shared libraries count too.
[[nodiscard]] double resident_bytes();

/// Measures the time, and this process's peak of resident memory, from when it is made.
class BulkMeter {
 public:
  BulkMeter();
  /// With the counters per_second and peak_bytes.
  [[nodiscard]] Figures figures(std::uint64_t items) const;

 private:
  Stopwatch stopwatch_;
};

[[nodiscard]] Series peak_megabytes(const Standings& standings, const std::string& entrant);

/// Prints how an entrant's time and memory grew from `small` to `large`, ten times the `items`.
void print_growth(const char* items, const std::string& entrant, const Standings& small,
                  const Standings& large);

}  // namespace xatm::bench
