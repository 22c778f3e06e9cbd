#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>
#include <xatm/config.hpp>

#include "lessons/kit/context.hpp"
#include "report/model.hpp"

// For lessons that vary one quantity at a time, and draw a curve for each pattern.
namespace xatm::bench {

/// From 1 to `last` by equal ratios, rounded: at most `points` numbers, which differ.
std::vector<std::size_t> counts_up_to(std::size_t last, std::size_t points);

/// From 0 to `last` by equal distances: `points` numbers, or one if `last` is 0.
std::vector<double> steps_up_to(double last, std::size_t points);

/// A pattern under one condition, as an entrant's name: "saga/clients:8".
std::string entrant_name(report::Pattern pattern, const std::string& condition);

/// A condition, and its place on a chart's x axis.
struct Mark {
  double x = 0;
  std::string condition{};
};

/// One counter of the entrants that entrant_name() names.
std::vector<report::Curve> curves_of(const Standings& standings, const std::string& counter,
                                     const std::vector<report::Pattern>& patterns,
                                     const std::vector<Mark>& marks);

/// For ContestantOptions::configure. The library's periodic checks and pruning cost little over
/// time, but would land whole on the first short turn after each of a team's rests.
void space_out_chores(Config& config);

/// Names the entrants whose median `cpu_share` says that the CPUs bound them, if there are any.
std::optional<std::string> saturation_caveat(const Standings& standings,
                                             const std::vector<Entrant>& entrants);

}  // namespace xatm::bench
