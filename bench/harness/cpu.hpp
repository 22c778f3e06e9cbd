#pragma once

#include <cstdint>

namespace xatm::bench {

/// Watches the CPUs that this process may run on, whoever uses them.
class CpuMeter {
 public:
  /// From 0 to 1, since it was made. The kernel counts in hundredths of a second.
  [[nodiscard]] double busy_share() const;

 private:
  struct Ticks {
    std::uint64_t idle = 0;
    std::uint64_t all = 0;
  };
  static Ticks read();

  Ticks start_ = read();
};

}  // namespace xatm::bench
