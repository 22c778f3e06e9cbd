#include "lessons/serialization/exhibits.hpp"

#include <fmt/format.h>

namespace xatm::bench::serialization {
namespace {

report::BarChart xa_chart(const Results& results, const std::string& title,
                          const report::Axis& axis, const std::string& counter) {
  report::BarChart chart{.title = title, .value = axis};
  for (const Level& level : levels) {
    chart.categories.emplace_back(level.name);
  }
  for (const Scene& scene : scenes) {
    report::Bars bars{scene.label};
    for (const Level& level : levels) {
      bars.values.emplace_back(results.of(Pattern::xa, level, scene, counter));
    }
    chart.series.push_back(std::move(bars));
  }
  return chart;
}

report::BarChart without_xa_chart(const Results& results) {
  report::BarChart chart{.title = "Goodput at serializable, with and without XA",
                         .value = {"Goodput", "transfers/s"}};
  for (const Scene& scene : scenes) {
    chart.categories.emplace_back(scene.label);
  }
  for (const Pattern pattern : patterns) {
    report::Bars bars{std::string{report::label(pattern)}, pattern};
    for (const Scene& scene : scenes) {
      bars.values.emplace_back(results.of(pattern, serializable, scene, "per_second"));
    }
    chart.series.push_back(std::move(bars));
  }
  return chart;
}

report::Table scene_table(const Results& results, const Scene& scene) {
  report::Table table{scene.label,
                      {"Pattern and level", "Goodput (transfers/s)", "Waiting (ms a transfer)",
                       "In aborted attempts and pauses (ms a transfer)", "Attempts aborted (%)",
                       "Attempts deadlocked (%)", "Given up in a turn"}};
  for (const Pattern pattern : patterns) {
    for (const Level& level : levels) {
      if (!applies(pattern, level)) {
        continue;
      }
      auto& row = table.rows.emplace_back();
      row.emplace_back(fmt::format("{}, {}", report::label(pattern), level.name));
      for (const char* counter : {"per_second", "waiting_ms", "lost_ms", "abort_percent",
                                  "deadlock_percent", "aborted"}) {
        row.emplace_back(results.of(pattern, level, scene, counter));
      }
    }
  }
  return table;
}

}  // namespace

std::vector<report::Exhibit> exhibits(const Results& results) {
  std::vector<report::Exhibit> all{
      xa_chart(results, "XA's goodput", {"Goodput", "transfers/s"}, "per_second"),
      xa_chart(results, "XA's time waiting in the servers", {"Waiting", "ms a transfer"},
               "waiting_ms"),
      xa_chart(results, "XA's aborts", {"Attempts aborted", "%"}, "abort_percent"),
      without_xa_chart(results)};
  for (const Scene& scene : scenes) {
    all.emplace_back(scene_table(results, scene));
  }
  return all;
}

}  // namespace xatm::bench::serialization
