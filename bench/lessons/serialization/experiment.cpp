#include "lessons/serialization/experiment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "contestants/contestant.hpp"
#include "harness/wiretap.hpp"
#include "lessons/kit/sweep.hpp"

namespace xatm::bench::serialization {
namespace {

constexpr std::int64_t fewest_accounts = 2000;  // enough that PostgreSQL reads by the index
constexpr std::size_t spare_connections = 10;
constexpr Milliseconds warm_up{200};

std::string case_name(Pattern pattern, const Level& level, const Scene& scene) {
  return entrant_name(pattern, fmt::format("{}/{}", level.name, scene.name));
}

/// The time that the servers took over statements that can meet a lock, without the network's.
Milliseconds time_in_servers(const std::vector<RoundTrip>& trips, const std::string& table) {
  const auto can_wait = [&](const std::string& sql) {
    return sql.find(table) != std::string::npos || sql.find("xatm_ticket") != std::string::npos;
  };
  Milliseconds total{};
  for (const RoundTrip& trip : trips) {
    if (std::ranges::any_of(trip.statements, can_wait)) {
      const auto one_way = trip.received - trip.answered;
      total += std::max(trip.answered - trip.sent - one_way, Clock::duration::zero());
    }
  }
  return total;
}

Figures take_turn(Bank& bank, CheckedTransfers& transfers, const CheckedTransfers::Terms& terms,
                  const ClosedLoop& load) {
  Losses losses;
  bank.wiretap().start();
  Tally tally = drive(load, [&](std::size_t client, Random& random) {
    return transfers.transfer(terms, client, random, losses);
  });
  const Milliseconds waiting = time_in_servers(bank.wiretap().stop(), bank.accounts_table());
  bank.check_invariant();

  tally.retries = losses.attempts - tally.aborted;
  const auto done = static_cast<double>(std::max<std::uint64_t>(tally.done, 1));
  const auto lost = static_cast<double>(losses.attempts);
  Figures figures = tally.figures();
  figures.counters["waiting_ms"] = waiting.count() / done;
  figures.counters["lost_ms"] = losses.milliseconds / done;
  figures.counters["abort_percent"] = 100 * lost / (lost + done);
  figures.counters["deadlock_percent"] =
      100 * static_cast<double>(losses.deadlocks) / (lost + done);
  return figures;
}

}  // namespace

report::Spread Results::of(Pattern pattern, const Level& level, const Scene& scene,
                           const std::string& counter) const {
  return standings.spread(case_name(pattern, level, scene), counter);
}

Results measure(Context& context) {
  const ClosedLoop load{context.count("clients"), context.milliseconds("turn_ms")};
  const auto accounts_each = static_cast<std::int64_t>(context.count("accounts"));
  context.servers().need_connections(load.clients + spare_connections);
  Bank bank{context.servers(),
            {.accounts =
                 std::max(fewest_accounts, accounts_each * static_cast<std::int64_t>(load.clients)),
             .delay = Milliseconds{0}}};
  CheckedTransfers transfers{bank, accounts_each};
  bank.set_delay(context.milliseconds("delay_ms"));
  take_turn(bank, transfers, {}, {load.clients, warm_up});

  std::vector<Entrant> entrants;
  for (const Scene& scene : scenes) {
    for (const Pattern pattern : patterns) {
      for (const Level& level : levels) {
        const CheckedTransfers::Terms terms{pattern, level.isolation, scene.sharing};
        if (applies(pattern, level)) {
          entrants.push_back({case_name(pattern, level, scene), [&, terms](std::size_t) {
                                return take_turn(bank, transfers, terms, load);
                              }});
        }
      }
    }
  }
  Results results{context.run_rounds("levels", context.count("rounds"), entrants)};
  if (auto caveat = saturation_caveat(results.standings, entrants)) {
    results.caveats.push_back(std::move(*caveat));
  }
  return results;
}

}  // namespace xatm::bench::serialization
