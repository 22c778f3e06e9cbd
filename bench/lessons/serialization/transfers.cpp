#include "lessons/serialization/transfers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace xatm::bench::serialization {
namespace {

constexpr std::int64_t scanned_accounts = 48;  // so few that PostgreSQL ignores the index

Transfer draw(const Scene& scene, std::size_t client, std::size_t clients, Random& random) {
  const std::int64_t each = scene.accounts / static_cast<std::int64_t>(clients);
  const auto own = [&] {
    return static_cast<std::int64_t>(client) * each +
           std::uniform_int_distribution<std::int64_t>{0, each - 1}(random);
  };
  return {.from = scene.hot == Hot::both ? 0 : own(),
          .to = scene.hot == Hot::nowhere ? own() : 0,
          .cents = 1};
}

SceneResults run_scene(Context& context, const Scene& scene) {
  const std::size_t clients = context.count("clients");
  Bank bank{context.servers(), {.accounts = scene.accounts, .delay = scene.delay}};
  Teller teller{bank};
  const auto take_turn = [&](const Level& level, Seconds duration) {
    return teller.take_turn(level, {clients, duration}, [&](std::size_t client, Random& random) {
      return teller.transfer(level, draw(scene, client, clients, random));
    });
  };
  std::vector<Entrant> entrants;
  std::set<Level::Sessions> warm;
  for (const Level& level : scene.levels) {
    if (warm.insert(level.sessions).second) {
      take_turn(level, warm_up);
    }
    entrants.push_back({case_name(level, scene.name), [&](std::size_t) {
                          return take_turn(level, context.milliseconds("turn_ms"));
                        }});
  }
  return {scene, context.run_rounds("transfers", context.count("rounds"), entrants)};
}

std::map<std::string, report::Spread> count_round_trips(const Servers& servers,
                                                        const std::vector<Level>& levels) {
  constexpr Milliseconds delay{5};  // so long that requests which are sent together overlap
  constexpr std::size_t samples = 5;
  Bank bank{servers, {.delay = Milliseconds{0}}};
  Teller teller{bank};
  std::map<std::string, report::Spread> counts;
  for (const Level& level : levels) {
    bank.set_delay(Milliseconds{0});
    teller.transfer(level, {.cents = 1});
    bank.set_delay(delay);
    std::vector<double> seen;
    while (seen.size() < samples) {
      bank.wiretap().start();
      teller.transfer(level, {.cents = 1});
      seen.push_back(static_cast<double>(
          sequential_round_trips(bank.wiretap().stop(), bank.accounts_table())));
    }
    counts[level.name] = report::Spread::of(seen);
  }
  return counts;
}

}  // namespace

std::size_t sequential_round_trips(std::vector<RoundTrip> trips, const std::string& table) {
  std::set<std::pair<std::string, int>> branches;
  for (const RoundTrip& trip : trips) {
    if (std::ranges::any_of(trip.statements, [&](const std::string& sql) {
          return sql.find(table) != std::string::npos;
        })) {
      branches.emplace(trip.resource, trip.connection);
    }
  }
  std::ranges::sort(trips, {}, &RoundTrip::received);
  std::size_t count = 0;
  Instant last_answer = Instant::min();
  for (const RoundTrip& trip : trips) {
    if (branches.contains({trip.resource, trip.connection}) && trip.sent >= last_answer) {
      ++count;
      last_answer = trip.received;
    }
  }
  return count;
}

TransferResults run_transfers(Context& context) {
  context.servers().need_connections(2 * context.count("clients") + spare_connections);
  const Milliseconds delay = context.milliseconds("delay_ms");
  const auto delayed = [&](const char* rows) {
    return fmt::format("{} and {} ms added", rows, report::figure(delay.count()));
  };
  const std::vector all{by_default, read_committed, per_server, strict, serializable};

  TransferResults results;
  const auto run = [&](const Scene& scene) { return run_scene(context, scene); };
  results.disjoint.push_back(
      run({.name = "disjoint", .label = "disjoint rows and no delay", .levels = all}));
  results.disjoint.push_back(run(
      {"disjoint_delayed", delayed("disjoint rows"), Hot::nowhere, delay, spread_accounts, all}));
  results.hot.push_back(run({"hot", "a hot row on each server and no delay", Hot::both}));
  results.hot.push_back(
      run({"hot_delayed", delayed("a hot row on each server"), Hot::both, delay}));
  results.hot.push_back(
      run({"hot_postgres", delayed("a hot row on PostgreSQL alone"), Hot::postgres, delay}));
  results.small_table = run({"small_table", delayed("disjoint rows of a tiny table"), Hot::nowhere,
                             delay, scanned_accounts});
  results.round_trips = count_round_trips(context.servers(), all);
  return results;
}

}  // namespace xatm::bench::serialization
