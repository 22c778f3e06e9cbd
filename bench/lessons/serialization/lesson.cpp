#include "lessons/kit/lesson.hpp"

#include "lessons/serialization/parts.hpp"

namespace xatm::bench::serialization {
namespace {

report::Findings run(Context& context) {
  report::Findings findings = count_anomalies(context);
  findings.append(price_levels(context));
  return findings;
}

}  // namespace

Lesson lesson() {
  return {4,
          "serialization",
          "Serialization",
          "Both servers run at SERIALIZABLE. Can an audit still see half of a transfer? What does "
          "it cost to rule that out, by taking turns or by starting again? Must it cost anything "
          "when no two clients touch the same row?",
          {{"clients", "clients at once", 8, 8, 2, 32},
           {"most_clients", "where the sweep of clients ends", 8, 32, 2, 32},
           {"accounts", "the fewest customers that the clients share", 4, 4, 1, 1000},
           {"points", "on each sweep", 2, 4, 2, 10},
           {"delay_ms", "added to each round trip", 1, 1, 0, 20, Numbers::real},
           {"turn_ms", "the length of a turn", 150, 1000, 50, 60'000},
           {"rounds", "turns of each case", 3, 5, 3, 100}},
          run};
}

}  // namespace xatm::bench::serialization
