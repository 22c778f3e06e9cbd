#include <fmt/format.h>

#include <cmath>

#include "contestants/contestant.hpp"
#include "lessons/contention/experiment.hpp"
#include "lessons/kit/sweep.hpp"

namespace xatm::bench::contention {
namespace {

using report::Scale;

struct Sweep {
  std::string title;
  report::Axis axis;
  std::vector<Mark> marks{};
};

Sweep clients_sweep(const Results& results) {
  Sweep sweep{"on one hot row", {"Clients", "threads"}};
  for (const Condition& condition : results.by_clients) {
    sweep.marks.push_back({static_cast<double>(condition.clients), condition.name});
  }
  return sweep;
}

Sweep skew_sweep(const Results& results) {
  Sweep sweep{fmt::format("against key skew, with {} clients", results.hot().clients),
              {"Transfers on the hottest account", "%"}};
  for (const Condition& condition : results.by_skew) {
    sweep.marks.push_back({std::round(1000 * condition.keys.hottest_share()) / 10, condition.name});
  }
  return sweep;
}

std::vector<report::Curve> curves(const Standings& standings, const std::string& counter,
                                  const Sweep& sweep) {
  return curves_of(standings, counter, {all_patterns.begin(), all_patterns.end()}, sweep.marks);
}

report::LineChart throughput_chart(const Results& results, const Sweep& sweep) {
  return {fmt::format("Throughput {}", sweep.title),
          sweep.axis,
          {"Throughput", "transfers/s"},
          curves(results.flat_out, "per_second", sweep)};
}

report::LineChart latency_chart(const Results& results, const Sweep& sweep) {
  return {fmt::format("Latency {}, at {} transfers/s for each client", sweep.title,
                      report::figure(results.pace)),
          sweep.axis,
          {"p99 from due to done", "ms", Scale::logarithmic},
          curves(results.paced, "effect_p99_ms", sweep)};
}

report::Curve xa_ceiling(const Results& results, const Sweep& sweep) {
  const auto ceiling = results.flat_out.spread(entrant_name(Pattern::xa, one_at_a_time), "ceiling");
  return {"XA's ceiling, 1 / lock hold",
          Pattern::xa,
          report::Stroke::dashed,
          {{sweep.marks.front().x, ceiling}, {sweep.marks.back().x, ceiling}}};
}

report::BarChart ceiling_chart(const Results& results) {
  report::BarChart chart{
      "The hot row's throughput beside its ceiling",
      {fmt::format("Measured, {} clients", results.hot().clients), "1 / lock hold"},
      {"Throughput", "transfers/s"}};
  for (const Pattern pattern : all_patterns) {
    chart.series.push_back(
        {std::string{report::label(pattern)},
         pattern,
         {results.flat_out.spread(entrant_name(pattern, results.hot().name), "per_second"),
          results.flat_out.spread(entrant_name(pattern, one_at_a_time), "ceiling")}});
  }
  return chart;
}

report::Table hot_row_table(const Results& results) {
  report::Table table{fmt::format("The hot row, with {} clients", results.hot().clients),
                      {"Pattern", "Lock hold, alone (ms)", "Flat out (transfers/s)",
                       "Retries in a turn", "Aborts in a turn", "Paced, p99 to acknowledge (ms)",
                       "Paced, p99 to take effect (ms)", "Paced, never sent"}};
  for (const Pattern pattern : all_patterns) {
    const std::string entrant = entrant_name(pattern, results.hot().name);
    table.rows.push_back(
        {std::string{report::label(pattern)},
         results.flat_out.spread(entrant_name(pattern, one_at_a_time), "hold_ms"),
         results.flat_out.spread(entrant, "per_second"),
         results.flat_out.spread(entrant, "retries"), results.flat_out.spread(entrant, "aborted"),
         results.paced.spread(entrant, "ack_p99_ms"),
         results.paced.spread(entrant, "effect_p99_ms"), results.paced.spread(entrant, "unsent")});
  }
  return table;
}

}  // namespace

std::vector<report::Exhibit> exhibits(const Results& results) {
  const Sweep clients = clients_sweep(results);
  const Sweep skew = skew_sweep(results);
  report::LineChart against_clients = throughput_chart(results, clients);
  against_clients.curves.push_back(xa_ceiling(results, clients));
  return {against_clients,
          ceiling_chart(results),
          throughput_chart(results, skew),
          latency_chart(results, clients),
          latency_chart(results, skew),
          hot_row_table(results)};
}

}  // namespace xatm::bench::contention
