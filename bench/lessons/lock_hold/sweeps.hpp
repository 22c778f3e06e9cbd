#pragma once

#include <string>
#include <vector>

#include "contestants/contestant.hpp"
#include "lessons/kit/context.hpp"

namespace xatm::bench::lock_hold {

/// Every pattern's hold on the debited account, at one place on a chart's x axis.
struct Stop {
  double x = 0;
  Standings standings{};

  [[nodiscard]] report::Spread median(Pattern pattern) const {
    return standings.spread(pattern_name(pattern), "p50_ms");
  }
  [[nodiscard]] report::Spread p99(Pattern pattern) const {
    return standings.spread(pattern_name(pattern), "p99_ms");
  }
};

/// Each in ascending order, and never empty.
struct Sweeps {
  std::vector<Stop> by_delay{};
  std::vector<Stop> by_databases{};       ///< All at base_delay_ms.
  std::vector<Stop> by_databases_slow{};  ///< The first PostgreSQL database has slow_ms more.
  std::vector<std::string> caveats{};
};

Sweeps sweep(Context& context);

/// Adds XA's hold on each account with its log in LMDB, and in either database.
void compare_logs(Context& context, report::Findings& findings);

}  // namespace xatm::bench::lock_hold
