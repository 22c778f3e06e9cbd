#include "lessons/kit/lesson.hpp"

#include "lessons/anomalies/parts.hpp"

namespace xatm::bench::anomalies {
namespace {

report::Findings run_anomalies(Context& context) {
  report::Findings findings = audit_patterns(context);
  findings.append(play_matrix(context));
  return findings;
}

}  // namespace

Lesson lesson() {
  return {
      .number = 8,
      .name = "anomalies",
      .title = "What you give up",
      .prediction =
          "An auditor adds up both databases while transfers run. Beside which patterns can the "
          "total be wrong, by how much, and for how long? Is XA one of them?",
      .parameters = {{"delay_ms", "added to each round trip", 3, 3, 0, 50, Numbers::real},
                     {"per_second", "transfers that fall due", 20, 20, 1, 1000, Numbers::real},
                     {"turn_ms", "one pattern's turn in a round", 600, 4000, 100, 60'000},
                     {"rounds", "turns for each pattern", 3, 5, 3, 100}},
      .run = run_anomalies};
}

}  // namespace xatm::bench::anomalies
