#include "lessons/kit/lesson.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lessons/locks/incidents.hpp"
#include "lessons/locks/speed.hpp"

namespace xatm::bench::locks {
namespace {

using report::Answer;
using report::figure;

constexpr double published_etcd_ms = 2.1;

report::BarChart speed_chart(const Standings& speed) {
  report::BarChart chart{"Taking a lock", {}, {"Median time", "ms", report::Scale::logarithmic}};
  chart.series = {{"Free"}, {"Handed over, from the holder's release"}};
  for (const Backend& backend : backends) {
    chart.categories.emplace_back(backend.label);
    chart.series[0].values.emplace_back(speed.spread(backend.name, "acquire_ms"));
    chart.series[1].values.emplace_back(speed.spread(backend.name, "hand_over_ms"));
  }
  return chart;
}

report::Table overhead_table(const Standings& speed) {
  report::Table table{"Beside the least that could be sent, and beside etcd's own tool",
                      {"Case", "xatm (ms)", "The other (ms)", "Ratio"}};
  for (const Backend& backend : {etcd, flushed_redis, redis}) {
    table.rows.push_back({fmt::format("{}: a free lock, and one bare request", backend.label),
                          speed.spread(backend.name, "acquire_ms"),
                          speed.spread(backend.name, "bare_ms"),
                          speed.spread(backend.name, "ratio")});
  }
  const auto ours = speed.spread("xatm_lock", "hand_over_ms");
  const auto theirs = speed.spread("etcdctl_lock", "hand_over_ms");
  table.rows.push_back({"etcd: from one command to the next, by xatm lock and etcdctl lock", ours,
                        theirs, figure(ours.median / theirs.median)});
  return table;
}

report::Table incident_table(const std::vector<Aftermath>& aftermaths) {
  report::Table table{fmt::format("One holder deposits {} cent, and any second holder {}",
                                  first_deposit, second_deposit),
                      {"Incident", "Naive lock: holders", "Cents lost", "xatm's lock: holders",
                       "Cents lost, unfenced", "Cents lost, fenced"}};
  for (const Aftermath& one : aftermaths) {
    table.rows.push_back({one.incident, one.two_naive_holders ? "two" : "one",
                          std::to_string(one.naive_lost), one.two_holders ? "two" : "one",
                          std::to_string(one.unfenced_lost),
                          fmt::format("{}{}", one.fenced_lost,
                                      one.first_refused ? ": the first holder was refused" : "")});
  }
  return table;
}

report::Table quorum_table(const Standings& quorum) {
  const auto of = [&](const char* counter) { return quorum.spread(etcd.name, counter); };
  return {"A three-member etcd that loses members",
          {"Members", "Time to take a lock (ms)"},
          {{"All up", of("all_up_ms")},
           {"The leader has just been killed", of("election_ms")},
           {"One down", of("one_down_ms")},
           {"Two down", fmt::format("at most {} of {} tries granted", of("two_down_grants").highest,
                                    of("two_down_tries").highest)}}};
}

report::Findings run(Context& context) {
  const Sandbox sandbox{{"redis", "redlock", "etcd"}};
  const Standings speed = measure_speed(context, sandbox);
  const std::vector<Aftermath> aftermaths = stage_incidents(context.servers(), sandbox);
  const Standings quorum = measure_quorum(context, sandbox);

  const auto count = [&](auto field) {
    return std::ranges::count_if(aftermaths, [&](const Aftermath& one) { return one.*field != 0; });
  };
  const auto answer = [](bool yes) { return yes ? Answer::yes : Answer::no; };
  const auto on_etcd = speed.spread(etcd.name, "acquire_ms");
  const auto on_redis = speed.spread(redis.name, "acquire_ms");
  const double stray_grants = quorum.spread(etcd.name, "two_down_grants").highest;
  return {
      {speed_chart(speed), overhead_table(speed), incident_table(aftermaths), quorum_table(quorum)},
      fmt::format(
          "A free lock costs one request: {} ms on Redis, which only writes to memory, and {} ms "
          "on "
          "etcd, where a majority must flush it first. A published figure for etcd, on other "
          "machines, is {} ms. What Redis saves is what it can lose: a restart or a lagging "
          "replica "
          "forgets the lock, and Redlock does too when the server that restarts was needed for its "
          "majority. A naive lock then has two holders. xatm's has one, at a price: such a server "
          "grants nothing for 10 s, and no holder trusts a renewal for longer. "
          "etcd forgets nothing. It stops for an election, here {} ms, and without a "
          "majority it grants nothing. But no server can help a holder that is paused: its lease "
          "ends, and it wakes and writes. Only the database can refuse that write, by the token "
          "that came with the lock.",
          figure(on_redis.median), figure(on_etcd.median), published_etcd_ms,
          figure(quorum.spread(etcd.name, "election_ms").median)),
      {{"locks.redis_faster", "Is a Redis lock quicker to take than one on etcd?",
        is(compare(on_redis, on_etcd), report::Order::lower),
        fmt::format("{} ms against {}.", figure(on_redis.median), figure(on_etcd.median))},
       {"locks.lost_update", "Can an update be lost under a lock?",
        answer(count(&Aftermath::unfenced_lost) > 0),
        fmt::format("Of {} incidents, {} lost a deposit under a naive lock, and {} under xatm's.",
                    aftermaths.size(), count(&Aftermath::naive_lost),
                    count(&Aftermath::unfenced_lost))},
       {"locks.fencing", "Does fencing prevent that?", answer(count(&Aftermath::fenced_lost) == 0),
        fmt::format("{} stale writes were refused, and {} deposits were lost.",
                    count(&Aftermath::first_refused), count(&Aftermath::fenced_lost))},
       {"locks.minority", "Does etcd grant a lock with two members of three down?",
        answer(stray_grants > 0), fmt::format("It granted {}.", stray_grants)}},
      {"All the servers share one clock. That keeps Redis's tokens rising after it has lost data; "
       "on separate machines, their clocks must agree to within 10 s.",
       "This etcd's election timeout is 500 ms, half the default. Each incident is staged once."}};
}

}  // namespace

Lesson lesson() {
  return {9,
          "locks",
          "Distributed locks",
          "Two processes take turns under a lock on Redis, on a Redlock or on etcd. Which is the "
          "quickest? After a restart, a failover and a long pause, which of them let both "
          "processes in at once, and what can still save the data?",
          {{"acquires", "locks taken in each turn", 100, 500, 10, 10000},
           {"rounds", "turns of each case", 3, 7, 3, 100}},
          run};
}

}  // namespace xatm::bench::locks
