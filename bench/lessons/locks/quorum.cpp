#include <xatm/lock/lock.hpp>

#include "lessons/locks/incidents.hpp"
#include "lessons/locks/speed.hpp"

namespace xatm::bench::locks {
namespace {

constexpr int tries_without_quorum = 2;

double median_acquire_ms(lock::Client& client, std::size_t count) {
  Durations durations;
  while (durations.size() < count) {
    const Stopwatch stopwatch;
    const lock::Lock lock = client.acquire("quorum", std::chrono::seconds{30});
    durations.add(stopwatch.elapsed());
  }
  return durations.median_ms();
}

double grants_without_quorum(lock::Client& client) {
  double grants = 0;
  for (int count = 0; count < tries_without_quorum; ++count) {
    try {
      grants += client.try_acquire("no quorum") ? 1 : 0;
    } catch (const Error& error) {
      if (error.code() != Errc::unreachable) {
        throw;
      }
    }
  }
  return grants;
}

Figures lose_members(const Sandbox& sandbox, std::size_t acquires) {
  const Stopwatch whole;
  Figures figures;
  const std::string leader = etcd_leader(sandbox);
  const std::string another = leader == "etcd1" ? "etcd2" : "etcd1";
  lock::Client client{{sandbox.variable(etcd.variable), std::chrono::seconds{6}}};
  figures.counters["all_up_ms"] = median_acquire_ms(client, acquires);
  sandbox.run({"kill", leader});
  figures.counters["election_ms"] = median_acquire_ms(client, 1);
  figures.counters["one_down_ms"] = median_acquire_ms(client, acquires);
  sandbox.run({"kill", another});
  figures.counters["two_down_grants"] = grants_without_quorum(client);
  figures.counters["two_down_tries"] = tries_without_quorum;
  sandbox.run({"start", another});
  sandbox.run({"start", leader});
  figures.elapsed = whole.elapsed();
  return figures;
}

}  // namespace

Standings measure_quorum(Context& context, const Sandbox& sandbox) {
  return context.run_rounds(
      "quorum", context.count("rounds"),
      {{etcd.name, [&](std::size_t) { return lose_members(sandbox, context.count("acquires")); }}});
}

}  // namespace xatm::bench::locks
