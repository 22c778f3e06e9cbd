#include <fmt/format.h>

#include "lessons/deadlock/experiment.hpp"

namespace xatm::bench::deadlock {
namespace {

/// A series for each pattern, with a bar in the categories of its own approaches.
report::BarChart time_chart(const Results& results) {
  report::BarChart chart{
      fmt::format("Two transfers that want the same rows, with a lock timeout of {} s",
                  results.lock_timeouts.front().count()),
      {"Opposite orders, no detection", "Opposite orders, detection", "One fixed order"},
      {"Until both are done", "ms"}};
  chart.series.push_back({std::string{report::label(report::Pattern::xa)},
                          report::Pattern::xa,
                          {results.of(timeouts, "both_ms"), results.of(detection, "both_ms"),
                           results.of(fixed_order, "both_ms")}});
  for (const Approach& approach : {undo, saga, tcc, local}) {
    chart.series.push_back({approach.label,
                            approach.pattern,
                            {results.of(approach, "both_ms"), std::nullopt, std::nullopt}});
  }
  return chart;
}

report::LineChart timeout_chart(const Results& results) {
  report::LineChart chart{
      "The same, against the lock timeout", {"Lock timeout", "s"}, {"Until both are done", "ms"}};
  for (const Approach& approach : deadlocking) {
    const bool dashed = approach.meeting == Meeting::opposite_in_two_jobs;
    report::Curve curve{approach.label, approach.pattern,
                        dashed ? report::Stroke::dashed : report::Stroke::solid};
    for (const std::chrono::seconds timeout : results.lock_timeouts) {
      curve.points.push_back(
          {static_cast<double>(timeout.count()), results.of(approach, "both_ms", timeout)});
    }
    chart.curves.push_back(std::move(curve));
  }
  return chart;
}

report::Table pairs_table(const Results& results) {
  report::Table table{
      fmt::format("Each pair, with a lock timeout of {} s", results.lock_timeouts.front().count()),
      {"Approach", "Until one is done (ms)", "Until both are done (ms)",
       "Attempts aborted and retried"}};
  for (const Approach& approach : approaches) {
    table.rows.push_back({approach.label, results.of(approach, "first_ms"),
                          results.of(approach, "both_ms"), results.of(approach, "restarts")});
  }
  return table;
}

}  // namespace

std::vector<report::Exhibit> exhibits(const Results& results) {
  std::vector<report::Exhibit> all{time_chart(results)};
  if (results.lock_timeouts.size() > 1) {
    all.emplace_back(timeout_chart(results));
  }
  all.emplace_back(pairs_table(results));
  return all;
}

}  // namespace xatm::bench::deadlock
