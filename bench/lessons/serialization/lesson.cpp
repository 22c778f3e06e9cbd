#include "lessons/kit/lesson.hpp"

#include <fmt/format.h>

#include "lessons/serialization/exhibits.hpp"
#include "lessons/serialization/experiment.hpp"

namespace xatm::bench::serialization {
namespace {

using report::figure;

std::string xa_figure(const Results& results, const Level& level, const Scene& scene,
                      const std::string& counter) {
  return figure(results.of(Pattern::xa, level, scene, counter).median);
}

/// Whether goodput falls below `share` of that at read_committed.
report::Verdict falls_below(const Results& results, double share, const Level& level,
                            const Scene& scene, const char* question) {
  const report::Spread base = results.of(Pattern::xa, read_committed, scene, "per_second");
  const report::Spread goodput = results.of(Pattern::xa, level, scene, "per_second");
  const report::Spread bar{share * base.median, share * base.lowest, share * base.highest};
  return {fmt::format("serialization.{}.{}", level.name, scene.name), question,
          is(compare(goodput, bar), report::Order::lower),
          fmt::format("It made {} transfers a second, against {} at read_committed; each waited {} "
                      "ms, and {}% of attempts were aborted.",
                      figure(goodput.median), figure(base.median),
                      xa_figure(results, level, scene, "waiting_ms"),
                      xa_figure(results, level, scene, "abort_percent")),
          report::Charge::loses_concurrency};
}

std::vector<report::Verdict> verdicts(const Results& results) {
  // The first two ask about a large loss, so that a level which costs nothing can get a "no".
  return {
      falls_below(results, 0.5, strict, apart,
                  "When clients share no row, does strict cost XA over half of its goodput?"),
      falls_below(results, 0.5, serializable, apart,
                  "When clients share no row, does serializable cost XA over half of its goodput?"),
      falls_below(results, 1, serializable, on_mysql,
                  "When clients share rows on MySQL, does serializable lower XA's goodput?"),
      falls_below(results, 1, serializable, on_postgres,
                  "When clients share rows on PostgreSQL, does serializable lower XA's goodput?")};
}

std::string explanation(const Results& results, const Context& context) {
  const auto kept = [&](Pattern pattern, const Level& level, const Scene& scene) {
    return figure(100 * results.of(pattern, level, scene, "per_second").median /
                  results.of(pattern, read_committed, scene, "per_second").median);
  };
  const auto at_serializable = [&](const Scene& scene) {
    return fmt::format(
        "{}% of XA's attempts were aborted and it kept {}% of its read_committed goodput, while "
        "plain local commits kept {}% of theirs",
        xa_figure(results, serializable, scene, "abort_percent"),
        kept(Pattern::xa, serializable, scene), kept(Pattern::local, serializable, scene));
  };
  return fmt::format(
      "Each of {} clients reads two accounts on each server and updates one of them. The clients "
      "share {} accounts on one server, or none, so each server's part shows alone. Goodput counts "
      "only what committed. At serializable MySQL locks what it reads, so a writer waits for "
      "readers, and two readers that both go on to write deadlock: with rows shared there, {}. "
      "PostgreSQL reads a snapshot, and from repeatable_read on it aborts a transaction whose row "
      "has changed since: with rows shared there, at serializable {}. Yet serializable on each "
      "server is not serializable across them. Strict is, because every transaction first takes "
      "one "
      "ticket, whichever rows it wants: with no row shared, it kept {}% of the goodput and a "
      "transfer waited {} ms, against {} ms at read_committed. Waiting is the time that the "
      "servers "
      "took over reads, updates and the ticket, so it includes running them. The flexible patterns "
      "are absent because they have no level to choose: others see each of their steps at once.",
      context.count("clients"), context.count("accounts"), at_serializable(on_mysql),
      at_serializable(on_postgres), kept(Pattern::xa, strict, apart),
      xa_figure(results, strict, apart, "waiting_ms"),
      xa_figure(results, read_committed, apart, "waiting_ms"));
}

report::Findings run(Context& context) {
  const Results results = measure(context);
  return {exhibits(results), explanation(results, context), verdicts(results), results.caveats};
}

}  // namespace

Lesson lesson() {
  return {
      4,
      "serialization",
      "Serialization",
      "A transfer reads its accounts before it writes them. Which isolation level makes clients "
      "wait, and which makes them start again? Is it the same on MySQL and on PostgreSQL? Does "
      "any level cost something when no two clients touch the same row?",
      {{"clients", "clients at once", 8, 8, 2, 32},
       {"accounts", "accounts that the clients share, or have each", 6, 6, 2, 1000},
       {"delay_ms", "added to each round trip", 2, 2, 0, 20, Numbers::real},
       {"turn_ms", "the length of a turn", 260, 1300, 50, 60'000},
       {"rounds", "turns of each case", 3, 5, 3, 100}},
      run};
}

}  // namespace xatm::bench::serialization
