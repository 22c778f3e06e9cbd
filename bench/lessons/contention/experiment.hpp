#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "harness/keys.hpp"
#include "lessons/kit/context.hpp"

namespace xatm::bench::contention {

/// A number of clients, and how they choose accounts.
struct Condition {
  std::string name{};
  std::size_t clients = 1;
  Keys keys{};
};

/// In the standings, entrant_name() names a pattern under a condition.
struct Results {
  std::vector<Condition> by_clients{};  ///< On the hot row, from one client to all.
  std::vector<Condition> by_skew{};     ///< With all clients, from uniform keys to the hot row.
  double pace = 0;                      ///< Transfers a second that fall due for each paced client.

  /// Closed loop: the counters of a Tally. Under one_at_a_time, `hold_ms` and its inverse
  /// `ceiling`.
  Standings flat_out{};
  Standings paced{};  ///< Open loop: the counters of a Tally.
  std::vector<std::string> caveats{};

  [[nodiscard]] const Condition& hot() const { return by_skew.back(); }
  [[nodiscard]] const Condition& uniform() const { return by_skew.front(); }
};

inline constexpr const char* one_at_a_time = "alone";

Results measure(Context& context);

std::vector<report::Exhibit> exhibits(const Results& results);

}  // namespace xatm::bench::contention
