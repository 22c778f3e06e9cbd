#include "lessons/contention/experiment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <functional>

#include "contestants/contestant.hpp"
#include "lessons/kit/lock_hold.hpp"
#include "lessons/kit/sweep.hpp"

namespace xatm::bench::contention {
namespace {

constexpr std::int64_t accounts = 1000;
constexpr std::size_t spare_connections = 4;  // of a team's recovery, relay and checker
constexpr std::size_t transfers_alone = 3;
constexpr Milliseconds warm_up{120};

Results plan(const Context& context) {
  const std::size_t most = context.count("clients");
  const std::size_t points = context.count("points");
  Results results{.pace = context.number("pace")};
  for (const std::size_t clients : counts_up_to(most, points)) {
    results.by_clients.push_back({fmt::format("hot/clients:{}", clients), clients, Keys::hot()});
  }
  for (const double exponent : steps_up_to(context.number("skew"), points - 1)) {
    results.by_skew.push_back({fmt::format("zipf:{:.3g}/clients:{}", exponent, most), most,
                               Keys::skewed(accounts, exponent)});
  }
  results.by_skew.push_back(results.by_clients.back());
  return results;
}

/// Every client opens its connections and prepares its statements, which no turn should pay for.
void add_warm_team(std::deque<Team>& teams, const Context& context, Pattern pattern) {
  const std::size_t clients = context.count("clients");
  Team& team = teams.emplace_back(
      context.servers(), pattern, BankOptions{.accounts = accounts, .delay = Milliseconds{0}},
      ContestantOptions{.consumer_threads = clients, .configure = space_out_chores});
  team.bank.set_delay(context.milliseconds("delay_ms"));
  drive(ClosedLoop{clients, warm_up}, team, Keys::uniform(accounts));
}

Entrant lock_hold_entrant(Team& team) {
  return {entrant_name(team.pattern, one_at_a_time), [&team](std::size_t) {
            const Stopwatch stopwatch;
            const double hold = measure_lock_holds(team, transfers_alone).longest.median_ms();
            return Figures{stopwatch.elapsed(), {{"hold_ms", hold}, {"ceiling", 1000 / hold}}};
          }};
}

using Turn = std::function<Tally(Team&, const Condition&)>;

std::vector<Entrant> load_entrants(std::deque<Team>& teams, const Results& results,
                                   const Turn& turn) {
  std::vector<Condition> conditions = results.by_clients;
  conditions.insert(conditions.end(), results.by_skew.begin(), results.by_skew.end() - 1);
  std::vector<Entrant> entrants;
  for (const Condition& condition : conditions) {
    for (Team& team : teams) {
      entrants.push_back(
          {entrant_name(team.pattern, condition.name),
           [&team, condition, turn](std::size_t) { return turn(team, condition).figures(); }});
    }
  }
  return entrants;
}

}  // namespace

Results measure(Context& context) {
  Results results = plan(context);
  context.servers().need_connections(all_patterns.size() *
                                     (context.count("clients") + spare_connections));
  std::deque<Team> teams;
  for (const Pattern pattern : all_patterns) {
    add_warm_team(teams, context, pattern);
  }

  const Seconds duration = context.milliseconds("turn_ms");
  const auto flat_out = load_entrants(teams, results, [&](Team& team, const Condition& condition) {
    return drive(ClosedLoop{condition.clients, duration}, team, condition.keys);
  });
  const auto paced = load_entrants(teams, results, [&](Team& team, const Condition& condition) {
    const double offered = results.pace * static_cast<double>(condition.clients);
    return drive(OpenLoop{offered, condition.clients, duration}, team, condition.keys);
  });
  // In the same rounds, so that the machine's drift moves a ceiling along with its throughput.
  std::vector<Entrant> with_ceilings = flat_out;
  std::ranges::transform(teams, std::back_inserter(with_ceilings), lock_hold_entrant);
  results.flat_out = context.run_rounds("flat_out", context.count("rounds"), with_ceilings);
  results.paced = context.run_rounds("paced", context.count("paced_rounds"), paced);

  if (const auto caveat = saturation_caveat(results.flat_out, flat_out)) {
    results.caveats.push_back(fmt::format("Throughput: {}", *caveat));
  }
  if (const auto caveat = saturation_caveat(results.paced, paced)) {
    results.caveats.push_back(fmt::format("Latency: {}", *caveat));
  }
  return results;
}

}  // namespace xatm::bench::contention
