#include "lessons/kit/lesson.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <xatm/config.hpp>

#include "lessons/deadlock/experiment.hpp"

namespace xatm::bench::deadlock {
namespace {

using report::figure;

std::string time_for_both(const Results& results, const Approach& approach) {
  return figure(results.of(approach, "both_ms").median);
}

report::Verdict is_sooner(const Results& results, const char* key, const char* question,
                          const Approach& one, const Approach& other) {
  const auto evidence = [&](const Approach& approach) {
    return fmt::format("{}: both done in {} ms, aborts {}", approach.label,
                       time_for_both(results, approach),
                       figure(results.of(approach, "restarts").median));
  };
  return {
      key, question,
      is(compare(results.of(one, "both_ms"), results.of(other, "both_ms")), report::Order::lower),
      fmt::format("{}; {}.", evidence(one), evidence(other))};
}

std::vector<report::Verdict> verdicts(const Results& results) {
  return {
      is_sooner(results, "deadlock.detection",
                "Does detection end a deadlock sooner than the shortest timeout?", detection,
                timeouts),
      is_sooner(results, "deadlock.fixed_order", "Is one fixed order faster than detection?",
                fixed_order, detection),
      is_sooner(results, "deadlock.saga",
                "In opposite orders, is a saga faster than XA with detection?", saga, detection),
      is_sooner(results, "deadlock.undo",
                "In opposite orders, is the undo log faster than XA with detection?", undo,
                detection)};
}

std::string explanation(const Results& results, Milliseconds think) {
  return fmt::format(
      "One transfer locks its row on MySQL and the other on PostgreSQL; each thinks for {} ms, and "
      "then wants the other's row. Each server sees one transaction waiting for another and no "
      "cycle, so neither ends it. Left to a lock timeout of {} s, the least that MySQL takes, both "
      "were done after {} ms; xatm's default timeout is {} s. xatm also joins the servers' tables "
      "of waits and rolls back the younger member of a cycle, with which they took {} ms. It sees "
      "only its own job's transactions, so for timeouts alone the two ran as two jobs. In one "
      "fixed "
      "order there is a wait but no cycle, and they took {} ms. A saga or TCC never holds a row on "
      "one server while it asks for one on the other: {} and {} ms. The undo log commits each "
      "branch too, but keeps a global lock on its rows, and only a timeout ends a cycle of those: "
      "{} ms, with the runs that were undone begun again one at a time. The outbox and half "
      "messages have no order to reverse, since the sender's change "
      "always comes first and commits alone.",
      figure(think.count()), results.lock_timeouts.front().count(),
      time_for_both(results, timeouts), figure(Seconds{Config{}.lock_timeout}.count()),
      time_for_both(results, detection), time_for_both(results, fixed_order),
      time_for_both(results, saga), time_for_both(results, tcc), time_for_both(results, undo));
}

report::Findings run(Context& context) {
  const Results results = measure(context);
  std::vector<std::string> caveats;
  const Milliseconds timeout = results.lock_timeouts.front();
  if (results.of(detection, "first_ms").median >= timeout.count()) {
    caveats.emplace_back(
        "Even with detection, no transfer was done before the lock timeout. Detection needs the "
        "optional grants of docs/operations/servers.md, which `xatm check` reports.");
  }
  if (std::ranges::any_of(deadlocking, [&](const Approach& approach) {
        return results.of(approach, "restarts").lowest < 1;
      })) {
    caveats.emplace_back(
        "Some pairs in opposite orders did not deadlock, because one transfer ran late. Raise "
        "think_ms.");
  }
  return {exhibits(results), explanation(results, context.milliseconds("think_ms")),
          verdicts(results), caveats};
}

}  // namespace

Lesson lesson() {
  return {7,
          "deadlock",
          "Deadlock",
          "Two transfers take the same two rows in opposite orders, one row on each server. Both "
          "servers detect deadlocks: which of them will end this one, and when? Which of the other "
          "patterns can be caught in the same way?",
          {{"timeout_s", "the longest lock timeout; the shortest is 1", 1, 3, 1, 20},
           {"think_ms", "between a transfer's two updates", 100, 100, 50, 500},
           {"pairs", "pairs of transfers at once", 1, 1, 1, 4},
           {"rounds", "turns of each case", 3, 5, 3, 100}},
          run};
}

}  // namespace xatm::bench::deadlock
