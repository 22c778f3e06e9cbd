#include <fmt/format.h>

#include "lessons/kit/sweep.hpp"
#include "lessons/long_job/experiment.hpp"

namespace xatm::bench::long_job {
namespace {

void add_charts(std::vector<report::Exhibit>& all, const Results& results,
                const Variation& variation, std::string_view against) {
  std::vector<Mark> marks;
  for (const Variation::Point& point : variation.points) {
    marks.push_back({point.x, point.shape.name()});
  }
  all.emplace_back(
      report::LineChart{fmt::format("The bystander's latency against {}", against),
                        variation.axis,
                        {"p99 from due to done", "ms", report::Scale::logarithmic},
                        curves_of(results.standings, "effect_p99_ms", variation.patterns, marks)});
  all.emplace_back(
      report::LineChart{fmt::format("The job's time against {}", against),
                        variation.axis,
                        {"Until the last step has taken effect", "ms"},
                        curves_of(results.standings, "job_ms", variation.patterns, marks)});
}

report::Table longest_job_table(const Results& results) {
  report::Table table{
      fmt::format("A job of {} steps, with {} ms of thought before each", results.longest.steps,
                  report::figure(results.longest.think.count())),
      {"Pattern", "Job (ms)", "Job's restarts", "Bystander's median (ms)", "Its p99 (ms)",
       "Its p99 to acknowledge (ms)", "Its retries", "Its aborts"}};
  const auto add_row = [&](std::string_view label, Pattern pattern, const Shape& shape) {
    auto& row = table.rows.emplace_back();
    row.emplace_back(std::string{label});
    for (const char* counter : {"job_ms", "job_restarts", "effect_p50_ms", "effect_p99_ms",
                                "ack_p99_ms", "retries", "aborted"}) {
      row.emplace_back(results.of(pattern, shape, counter));
    }
  };
  for (const Pattern pattern : all_patterns) {
    add_row(report::label(pattern), pattern, results.longest);
  }
  add_row("XA, bystander on other rows", Pattern::xa, results.elsewhere);
  return table;
}

}  // namespace

std::vector<report::Exhibit> exhibits(const Results& results) {
  std::vector<report::Exhibit> all;
  add_charts(all, results, results.steps, "steps");
  add_charts(all, results, results.think, "think time");
  add_charts(all, results, results.chunk, "chunk size");
  all.emplace_back(longest_job_table(results));
  return all;
}

}  // namespace xatm::bench::long_job
