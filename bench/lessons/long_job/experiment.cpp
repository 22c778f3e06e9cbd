#include "lessons/long_job/experiment.hpp"

#include <algorithm>
#include <deque>

#include "lessons/kit/sweep.hpp"

namespace xatm::bench::long_job {
namespace {

constexpr std::size_t spare_connections = 7;  // of the job, recovery, the relay and the checker

Results plan(const Context& context) {
  const std::size_t steps = context.count("steps");
  const std::size_t points = context.count("points");
  const Milliseconds think = context.milliseconds("think_ms");
  const std::vector<Pattern> everyone{all_patterns.begin(), all_patterns.end()};
  Results results{
      .longest = {steps, think, steps},
      .elsewhere = {steps, think, steps, Bystander::on_other_rows},
      .steps = {{"Steps in the job", "transfers"}, everyone},
      .think = {{"Think time before each step", "ms"}, everyone},
      // The others let go of a row after each step, whatever the chunk.
      .chunk = {{"Chunk size", "steps in a transaction"}, {Pattern::xa, Pattern::undo}}};
  for (const std::size_t count : counts_up_to(steps, points)) {
    results.steps.points.push_back({static_cast<double>(count), {count, think, count}});
    results.chunk.points.push_back({static_cast<double>(count), {steps, think, count}});
  }
  for (const double pause : steps_up_to(think.count(), points)) {
    results.think.points.push_back({pause, {steps, Milliseconds{pause}, steps}});
  }
  return results;
}

std::vector<Shape> shapes_for(Pattern pattern, const Results& results) {
  std::vector<Shape> shapes{results.longest};
  for (const Variation* variation : {&results.steps, &results.think, &results.chunk}) {
    if (std::ranges::count(variation->patterns, pattern) > 0) {
      std::transform(variation->points.begin(), variation->points.end() - 1,
                     std::back_inserter(shapes), [](const auto& point) { return point.shape; });
    }
  }
  if (pattern == Pattern::xa) {
    shapes.push_back(results.elsewhere);
  }
  return shapes;
}

}  // namespace

report::Spread Results::of(Pattern pattern, const Shape& shape, const std::string& counter) const {
  return standings.spread(entrant_name(pattern, shape.name()), counter);
}

Results measure(Context& context) {
  Results results = plan(context);
  context.servers().need_connections(all_patterns.size() *
                                     (Workplace::bystanders + spare_connections));
  const double pace = context.number("pace");
  std::deque<Workplace> workplaces;
  std::vector<Entrant> entrants;
  for (const Pattern pattern : all_patterns) {
    const std::vector<Shape> shapes = shapes_for(pattern, results);
    Workplace& workplace = workplaces.emplace_back(context.servers(), pattern, shapes);
    for (const Shape& shape : shapes) {
      entrants.push_back(
          {entrant_name(pattern, shape.name()),
           [&workplace, shape, pace](std::size_t) { return workplace.take_turn(shape, pace); }});
    }
  }
  results.standings = context.run_rounds("jobs", context.count("rounds"), entrants);
  if (auto caveat = saturation_caveat(results.standings, entrants)) {
    results.caveats.push_back(std::move(*caveat));
  }
  return results;
}

}  // namespace xatm::bench::long_job
