#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lessons/serialization/parts.hpp"

namespace xatm::bench::serialization {

/// Where every client updates the same row. Anywhere else, each has rows of its own.
enum class Hot : std::uint8_t { nowhere, postgres, both };

struct Scene {
  std::string name{};
  std::string label{};  ///< It fits after "With".
  Hot hot = Hot::nowhere;
  std::optional<Milliseconds> delay{};  ///< With none, there is no proxy either.
  std::int64_t accounts = spread_accounts;
  std::vector<Level> levels{by_default, strict, serializable};
};

struct SceneResults {
  Scene scene{};
  Standings standings{};  ///< Teller's counters.

  [[nodiscard]] report::Spread of(const Level& level, const std::string& counter) const {
    return standings.spread(case_name(level, scene.name), counter);
  }
  /// Of goodput, round by round.
  [[nodiscard]] Series share(const Level& level, const Level& yardstick) const {
    return standings.ratio(case_name(level, scene.name), case_name(yardstick, scene.name));
  }
};

struct TransferResults {
  std::vector<SceneResults> disjoint{};  ///< On loopback, and with the delay.
  std::vector<SceneResults> hot{};
  SceneResults small_table{};
  std::map<std::string, report::Spread> round_trips{};  ///< By the level's name.
};

TransferResults run_transfers(Context& context);

/// How many round trips follow one another on the connections that use `table`. Those that overlap
/// count as one.
std::size_t sequential_round_trips(std::vector<RoundTrip> trips, const std::string& table);

}  // namespace xatm::bench::serialization
