#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/servers.hpp"
#include "harness/standings.hpp"

namespace xatm::bench {

/// One measurement: a row of Google Benchmark's output. Ignore that row's own CPU column, which
/// covers only the thread that starts the clients.
struct Trial {
  std::string name;
  std::function<Figures()> run;
};

/// One of the things that take turns. Rounds are counted from 1.
struct Entrant {
  std::string name;
  std::function<Figures(std::size_t round)> take_turn;
};

/// Trials that are yet to be run, in order.
class Schedule {
 public:
  void add(Trial trial) { trials_.push_back(std::move(trial)); }
  /// Adds a trial, "NAME/round:N/ENTRANT", for each entrant in each round, with another going first
  /// each time. The result lives as long as this, and fills as they run.
  const Standings& add_rounds(const std::string& name, std::size_t rounds,
                              const std::vector<Entrant>& entrants);

  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }

 private:
  std::vector<Trial> trials_;
  std::deque<Standings> standings_;
};

/// Runs the trials that --benchmark_filter selects, once each and in order, with progress on
/// stderr. The results record the servers' versions and durability settings.
/// @throws std::runtime_error  if a trial threw; the results file is then complete, and says so.
void run_trials(const Servers& servers, const Schedule& schedule);

/// Google Benchmark's JSON results, gathered over any number of runs of trials.
class TrialLog {
 public:
  /// The file is complete once this is destroyed.
  explicit TrialLog(const std::filesystem::path& file);
  TrialLog(const TrialLog&) = delete;
  TrialLog& operator=(const TrialLog&) = delete;
  ~TrialLog();

  /// Runs them once each and in order, with progress on stderr. What one throws is thrown from
  /// here, and the rest are not run.
  void run(const Schedule& schedule);

 private:
  class Reporter;
  std::unique_ptr<Reporter> reporter_;
};

}  // namespace xatm::bench
