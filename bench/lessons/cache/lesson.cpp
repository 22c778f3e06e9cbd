#include "lessons/kit/lesson.hpp"

#include <fmt/format.h>

#include "lessons/cache/shop.hpp"

namespace xatm::bench::cache {
namespace {

using report::figure;

struct Way {
  const char* name;
  const char* label;
  Strategy strategy;
};

constexpr Way delete_after{"delete", "Delete after writing", Strategy::delete_after};
constexpr Way double_delete{"double", "Delayed double delete", Strategy::double_delete};
constexpr Way from_binlog{"binlog", "From the binlog, with retries", Strategy::binlog};
constexpr std::array ways{delete_after, double_delete, from_binlog};

struct Condition {
  const char* name;
  const char* label;
};

constexpr Condition calm{"calm", "Nothing goes wrong"};
constexpr Condition stalling{"stalling", "Readers stall before filling"};
constexpr Condition failing{"failing", "Some deletes fail"};
constexpr std::array conditions{calm, stalling, failing};

std::string case_of(const Way& way, const Condition& condition) {
  return fmt::format("{}/{}", way.name, condition.name);
}

Standings measure(Context& context) {
  const Sandbox sandbox{{"binlog", "redlock"}};
  Shop shop{context.servers(), sandbox};
  const Trade trade{.turn = context.milliseconds("turn_ms"),
                    .second_delete = context.milliseconds("second_delete_ms"),
                    .expiry = context.milliseconds("expiry_ms")};
  std::vector<Entrant> entrants;
  for (const Way& way : ways) {
    const auto enter = [&](const Condition& condition, Weather weather) {
      entrants.push_back({case_of(way, condition), [&, weather](std::size_t round) {
                            return shop.take_turn(trade, way.strategy, weather, round);
                          }});
    };
    enter(calm, {});
    enter(stalling, {.stall = context.milliseconds("stall_ms")});
    enter(failing, {.failing_deletes = context.number("failing_percent") / 100});
  }
  shop.take_turn({.turn = Milliseconds{100}, .expiry = trade.expiry}, Strategy::binlog, {}, 0);
  return context.run_rounds("reads", context.count("rounds"), entrants);
}

report::BarChart chart_of(const Standings& standings, const char* counter, const char* title,
                          report::Axis axis) {
  report::BarChart chart{title, {}, std::move(axis)};
  for (const Condition& condition : conditions) {
    chart.categories.emplace_back(condition.label);
  }
  for (const Way& way : ways) {
    report::Bars& bars = chart.series.emplace_back(report::Bars{way.label});
    for (const Condition& condition : conditions) {
      bars.values.emplace_back(standings.spread(case_of(way, condition), counter));
    }
  }
  return chart;
}

report::Table spells_table(const Standings& standings) {
  report::Table table{"Spells in which a row is stale",
                      {"Case", "Spells for 100 writes", "Median (ms)", "Longest (ms)"}};
  for (const Condition& condition : conditions) {
    for (const Way& way : ways) {
      const std::string name = case_of(way, condition);
      table.rows.push_back({fmt::format("{}. {}", condition.label, way.label),
                            standings.spread(name, "spells_per_100"),
                            standings.spread(name, "median_ms"),
                            standings.spread(name, "longest_ms")});
    }
  }
  return table;
}

report::Findings run(Context& context) {
  const Standings standings = measure(context);
  const auto is_shorter = [&](const char* key, const char* question, const Condition& condition,
                              const Way& way) {
    const auto own = standings.spread(case_of(way, condition), "longest_ms");
    const auto plain = standings.spread(case_of(delete_after, condition), "longest_ms");
    return report::Verdict{key, question, is(compare(own, plain), report::Order::lower),
                           fmt::format("The longest spell was {} ms, against {} with one delete.",
                                       figure(own.median), figure(plain.median))};
  };
  return {
      {chart_of(standings, "stale_percent", "How often the cache is wrong", {"Stale reads", "%"}),
       chart_of(standings, "longest_ms", "How long it stays wrong", {"Longest spell", "ms"}),
       spells_table(standings)},
      fmt::format(
          "A write and a delete are two steps, and nothing makes them one. If the delete fails, "
          "the "
          "old value stays until the row's next write or its expiry, here {} ms. It also stays if "
          "a "
          "reader fetched it before the write and stores it after the delete. A second delete, {} "
          "ms later, cuts both short, unless the reader is slower still or that delete fails too. "
          "The binlog misses no write and the queue repeats a failed delete, at the price of a "
          "short spell after every write: {} ms here. It does not stop the slow reader. All three "
          "only narrow the window, so give every entry an expiry, and read money from the "
          "database.",
          figure(context.number("expiry_ms")), figure(context.number("second_delete_ms")),
          figure(standings.spread(case_of(from_binlog, calm), "median_ms").median)),
      {is_shorter("cache.double_delete",
                  "When readers stall, does a second delete shorten staleness?", stalling,
                  double_delete),
       is_shorter("cache.binlog_retries", "When deletes fail, does the binlog shorten staleness?",
                  failing, from_binlog),
       is_shorter("cache.binlog_calm",
                  "When nothing goes wrong, does the binlog shorten staleness?", calm,
                  from_binlog)},
      {"Stalls and failures are injected at the rates of the parameters, far above real ones. The "
       "shares compare the strategies, and predict nothing.",
       "A write's own delete comes before the next read, so the instant between them is not "
       "seen."}};
}

}  // namespace

Lesson lesson() {
  return {
      10,
      "cache",
      "Cache and database",
      "Readers fill a Redis cache from MariaDB. A writer deletes the entry after its write, or "
      "does so twice, or leaves it to a reader of the binlog. Which never serves a stale value? "
      "Which copes with a slow reader, and which with a delete that fails?",
      {{"turn_ms", "of writing, in each turn", 700, 4000, 200, 60000},
       {"stall_ms", "a stalling reader's mean time from query to fill", 30, 30, 1, 1000},
       {"failing_percent", "of deletes, where some fail", 10, 10, 1, 50},
       {"second_delete_ms", "after the first", 60, 60, 1, 5000},
       {"expiry_ms", "of an entry", 500, 500, 50, 10000},
       {"rounds", "turns of each case", 3, 5, 3, 100}},
      run};
}

}  // namespace xatm::bench::cache
