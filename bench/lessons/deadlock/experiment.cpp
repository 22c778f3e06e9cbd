#include "lessons/deadlock/experiment.hpp"

#include <fmt/format.h>

#include <deque>

#include "lessons/deadlock/arena.hpp"
#include "lessons/kit/sweep.hpp"

namespace xatm::bench::deadlock {
namespace {

constexpr std::size_t most_timeouts = 3;
constexpr std::size_t spare_connections = 5;

std::string case_name(const Approach& approach, std::chrono::seconds lock_timeout) {
  return fmt::format("{}/timeout_s:{}", approach.name, lock_timeout.count());
}

}  // namespace

report::Spread Results::of(const Approach& approach, const std::string& counter,
                           std::chrono::seconds lock_timeout) const {
  return standings.spread(case_name(approach, lock_timeout), counter);
}

Results measure(Context& context) {
  Results results;
  for (const std::size_t seconds : counts_up_to(context.count("timeout_s"), most_timeouts)) {
    results.lock_timeouts.emplace_back(seconds);
  }
  const std::size_t pairs = context.count("pairs");
  const Milliseconds think = context.milliseconds("think_ms");
  context.servers().need_connections(
      (approaches.size() + deadlocking.size() * (results.lock_timeouts.size() - 1)) *
      (2 * pairs + spare_connections));

  std::deque<Arena> arenas;
  std::vector<Entrant> entrants;
  const auto enter = [&](const Approach& approach, std::chrono::seconds lock_timeout) {
    Arena& arena = arenas.emplace_back(context.servers(), approach, lock_timeout, pairs);
    entrants.push_back({case_name(approach, lock_timeout),
                        [&arena, think](std::size_t) { return arena.take_turn(think); }});
  };
  for (const Approach& approach : approaches) {
    enter(approach, results.lock_timeouts.front());
  }
  for (std::size_t longer = 1; longer < results.lock_timeouts.size(); ++longer) {
    for (const Approach& approach : deadlocking) {
      enter(approach, results.lock_timeouts[longer]);
    }
  }
  results.standings = context.run_rounds("pairs", context.count("rounds"), entrants);
  return results;
}

}  // namespace xatm::bench::deadlock
