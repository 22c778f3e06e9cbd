#pragma once

#include <string>
#include <vector>

#include "lessons/kit/context.hpp"
#include "lessons/long_job/job.hpp"

namespace xatm::bench::long_job {

/// Jobs that differ from the longest in one quantity, and end with the longest.
struct Variation {
  struct Point {
    double x = 0;
    Shape shape{};
  };

  report::Axis axis{};
  std::vector<Pattern> patterns{};
  std::vector<Point> points{};
};

struct Results {
  Shape longest{};    ///< One transaction of all the steps, with all the think time.
  Shape elsewhere{};  ///< The same with the bystander on other rows, for XA alone.
  Variation steps{};
  Variation think{};
  Variation chunk{};
  Standings standings{};  ///< The counters of Workplace::take_turn().
  std::vector<std::string> caveats{};

  [[nodiscard]] report::Spread of(Pattern pattern, const Shape& shape,
                                  const std::string& counter) const;
};

Results measure(Context& context);

std::vector<report::Exhibit> exhibits(const Results& results);

}  // namespace xatm::bench::long_job
