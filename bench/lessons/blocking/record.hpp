#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "lessons/blocking/episode.hpp"
#include "report/model.hpp"

namespace xatm::bench::blocking {

/// One kind of crash, with an episode for each round.
struct Record {
  Crash crash;
  std::vector<Episode> episodes{};

  [[nodiscard]] report::Spread over_rounds(const std::function<double(const Episode&)>& of) const;

  [[nodiscard]] report::Spread blocked_at_restart() const;
  [[nodiscard]] report::Spread missing_cents_at_restart() const;
  [[nodiscard]] report::Spread longest_wait_ms() const;
  [[nodiscard]] report::Spread exposed_ms() const;
  /// From the restart.
  [[nodiscard]] report::Spread recovery_ms() const;
};

using Records = std::vector<Record>;

std::vector<report::Exhibit> exhibits(const Records& records, const Plan& plan);
std::vector<report::Verdict> verdicts(const Records& records, const Plan& plan);

}  // namespace xatm::bench::blocking
