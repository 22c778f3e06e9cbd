#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "lessons/kit/context.hpp"
#include "report/model.hpp"

namespace xatm::bench::deadlock {

/// How the two transfers of a pair stand to each other.
enum class Meeting : std::uint8_t {
  opposite,
  /// xatm's detector sees only its own job's transactions, so here only timeouts end a deadlock.
  opposite_in_two_jobs,
  same_order,
};

struct Approach {
  const char* name;
  const char* label;
  report::Pattern pattern;
  Meeting meeting;
};

inline constexpr Approach timeouts{"xa/timeouts", "XA, timeouts alone", report::Pattern::xa,
                                   Meeting::opposite_in_two_jobs};
inline constexpr Approach detection{"xa/detection", "XA, detection", report::Pattern::xa,
                                    Meeting::opposite};
inline constexpr Approach fixed_order{"xa/fixed_order", "XA, one fixed order", report::Pattern::xa,
                                      Meeting::same_order};
inline constexpr Approach undo{"undo", "Undo log", report::Pattern::undo, Meeting::opposite};
inline constexpr Approach saga{"saga", "Saga", report::Pattern::saga, Meeting::opposite};
inline constexpr Approach tcc{"tcc", "TCC", report::Pattern::tcc, Meeting::opposite};
inline constexpr Approach local{"local", "Local commits", report::Pattern::local,
                                Meeting::opposite};

inline constexpr std::array approaches{timeouts, detection, fixed_order, undo, saga, tcc, local};
/// Those that can deadlock, and so are run at every timeout. The others have only the shortest.
inline constexpr std::array deadlocking{timeouts, detection, undo};

struct Results {
  std::vector<std::chrono::seconds> lock_timeouts{};  ///< From the shortest.
  /// Medians over a turn's pairs, from a pair's start: `first_ms` until one transfer is done, and
  /// `both_ms`. `restarts` is the mean number of attempts that a pair lost.
  Standings standings{};

  [[nodiscard]] report::Spread of(const Approach& approach, const std::string& counter,
                                  std::chrono::seconds lock_timeout) const;
  [[nodiscard]] report::Spread of(const Approach& approach, const std::string& counter) const {
    return of(approach, counter, lock_timeouts.front());
  }
};

Results measure(Context& context);

std::vector<report::Exhibit> exhibits(const Results& results);

}  // namespace xatm::bench::deadlock
