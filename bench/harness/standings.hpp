#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "harness/clock.hpp"
#include "report/model.hpp"

namespace xatm::bench {

/// What one trial measured.
struct Figures {
  Seconds elapsed{};
  std::map<std::string, double> counters;
};

/// One quantity, measured in each round. --benchmark_filter may leave out any round, or all.
class Series {
 public:
  void add(std::size_t round, double sample) { samples_.emplace(round, sample); }

  /// Each round's ratio to the same round of `yardstick`, which cancels the machine's drift.
  [[nodiscard]] Series to(const Series& yardstick) const;
  /// Each round's ratio to the median of `yardstick`, for series whose rounds do not match.
  [[nodiscard]] Series to_median_of(const Series& yardstick) const;
  [[nodiscard]] Series in_units_of(double unit) const;

  /// @throws std::invalid_argument  without a sample.
  [[nodiscard]] report::Spread spread() const;
  /// "median (lowest-highest)"; a lone sample as it is; "-" for none.
  [[nodiscard]] std::string text(int decimals) const;

 private:
  std::multimap<std::size_t, double> samples_;
};

/// The figures that the entrants returned, round by round.
class Standings {
 public:
  void add(const std::string& entrant, std::size_t round, const Figures& figures);

  [[nodiscard]] Series series(const std::string& entrant, const std::string& counter) const;
  /// How long its turns took.
  [[nodiscard]] Series seconds(const std::string& entrant) const { return series(entrant, ""); }
  [[nodiscard]] report::Spread spread(const std::string& entrant,
                                      const std::string& counter) const {
    return series(entrant, counter).spread();
  }
  [[nodiscard]] Series ratio(const std::string& entrant, const std::string& yardstick,
                             const std::string& counter = "per_second") const {
    return series(entrant, counter).to(series(yardstick, counter));
  }

 private:
  std::map<std::pair<std::string, std::string>, Series> series_;  // by entrant and counter
};

}  // namespace xatm::bench
