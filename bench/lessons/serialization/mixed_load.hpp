#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "lessons/serialization/parts.hpp"
#include "lessons/serialization/workload.hpp"

namespace xatm::bench::serialization {

inline constexpr std::array compared_levels{read_committed, per_server, strict, serializable};

/// So many clients, who choose among so many customers.
struct Crowd {
  std::size_t clients = 0;
  std::size_t customers = 0;

  [[nodiscard]] std::string name() const;
  bool operator==(const Crowd&) const = default;
};

struct MixedResults {
  Crowd contended{};  ///< Where the two sweeps cross.
  std::vector<Crowd> by_clients{};
  std::vector<Crowd> by_customers{};
  /// Beside Teller's counters: `anomalies` for each 100 commits, and `waiting_ms` for each one.
  Standings standings{};
  std::map<std::string, Anomalies> totals{};  ///< Of all turns, by the level's name.
  std::vector<std::string> caveats{};

  [[nodiscard]] report::Spread of(const Level& level, const Crowd& crowd,
                                  const std::string& counter) const {
    return standings.spread(case_name(level, crowd.name()), counter);
  }
};

MixedResults run_mixed_load(Context& context);

}  // namespace xatm::bench::serialization
