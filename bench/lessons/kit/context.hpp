#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "harness/clock.hpp"
#include "harness/servers.hpp"
#include "harness/trials.hpp"
#include "report/model.hpp"

namespace xatm::bench {

using Settings = std::map<std::string, double>;

/// What a lesson is given for one run.
class Context {
 public:
  /// `servers` and `trials` must outlive it.
  Context(const Servers& servers, Settings settings, TrialLog& trials);

  [[nodiscard]] const Servers& servers() const { return servers_; }

  /// The value of one of the lesson's parameters.
  [[nodiscard]] double number(const std::string& parameter) const;
  [[nodiscard]] std::size_t count(const std::string& parameter) const;
  [[nodiscard]] Milliseconds milliseconds(const std::string& parameter) const;

  /// Gives each entrant a turn in each round, with another going first each time. Each turn is a
  /// Google Benchmark trial, "NAME/round:N/ENTRANT", shown as progress and kept in the lesson's raw
  /// results. Call it as often as needed. A turn that throws ends it, and so does an interruption.
  Standings run_rounds(const std::string& name, std::size_t rounds,
                       const std::vector<Entrant>& entrants);

 private:
  const Servers& servers_;
  Settings settings_;
  TrialLog& trials_;
};

}  // namespace xatm::bench
