#include "lessons/serialization/mixed_load.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lessons/kit/sweep.hpp"

namespace xatm::bench::serialization {
namespace {

constexpr std::size_t most_customers = 1000;
constexpr std::int64_t indexed_rows = 2000;  // enough that PostgreSQL reads by the index

/// The time that the servers took over statements that can meet a lock, without the network's.
Milliseconds time_in_servers(const std::vector<RoundTrip>& trips, const std::string& tables) {
  const auto can_wait = [&](const std::string& sql) {
    return sql.find(tables) != std::string::npos || sql.find("LOCK TABLE") != std::string::npos;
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

class Office {
 public:
  explicit Office(const Context& context)
      : bank_{context.servers(), {.accounts = indexed_rows, .delay = Milliseconds{0}}} {
    bank_.set_delay(context.milliseconds("delay_ms"));
  }

  Figures take_turn(const Level& level, const Crowd& crowd, Seconds duration, Anomalies& total) {
    const Keys keys = Keys::uniform(static_cast<std::int64_t>(crowd.customers));
    bank_.wiretap().start();
    Figures figures =
        teller_.take_turn(level, {crowd.clients, duration}, [&](std::size_t, Random& random) {
          return customers_.serve(level, keys.account(random), random);
        });
    const Milliseconds waiting = time_in_servers(bank_.wiretap().stop(), bank_.table(""));
    const Anomalies found = customers_.take_anomalies();
    total += found;

    const double done = std::max(figures.counters.at("done"), 1.0);
    figures.counters["anomalies"] = 100 * static_cast<double>(found.count()) / done;
    figures.counters["waiting_ms"] = waiting.count() / done;
    return figures;
  }

 private:
  Bank bank_;
  Teller teller_{bank_};
  Customers customers_{bank_, teller_};
};

/// Fills in the two sweeps, and returns each of their crowds once.
std::vector<Crowd> plan_sweeps(const Context& context, MixedResults& results) {
  const Crowd contended{context.count("clients"), context.count("accounts")};
  const std::size_t points = context.count("points");
  results.contended = contended;
  for (const std::size_t factor : counts_up_to(most_customers / contended.customers, points)) {
    results.by_customers.push_back({contended.clients, factor * contended.customers});
  }
  std::vector<Crowd> crowds = results.by_customers;
  for (const std::size_t clients : counts_up_to(context.count("most_clients"), points)) {
    results.by_clients.push_back({clients, contended.customers});
    if (results.by_clients.back() != contended) {
      crowds.push_back(results.by_clients.back());
    }
  }
  return crowds;
}

}  // namespace

std::string Crowd::name() const {
  return fmt::format("clients:{}/customers:{}", clients, customers);
}

MixedResults run_mixed_load(Context& context) {
  const std::size_t most_clients =
      std::max(context.count("clients"), context.count("most_clients"));
  context.servers().need_connections(2 * most_clients + spare_connections);
  MixedResults results;
  Office office{context};
  for (const Level& level : {serializable, per_server}) {
    office.take_turn(level, {most_clients, most_customers}, warm_up, results.totals[level.name]);
  }

  std::vector<Entrant> entrants;
  for (const Crowd& crowd : plan_sweeps(context, results)) {
    for (const Level& level : compared_levels) {
      entrants.push_back({case_name(level, crowd.name()), [&, crowd](std::size_t) {
                            return office.take_turn(level, crowd, context.milliseconds("turn_ms"),
                                                    results.totals[level.name]);
                          }});
    }
  }
  results.standings = context.run_rounds("mixed", context.count("rounds"), entrants);
  if (auto caveat = saturation_caveat(results.standings, entrants)) {
    results.caveats.push_back(std::move(*caveat));
  }
  return results;
}

}  // namespace xatm::bench::serialization
