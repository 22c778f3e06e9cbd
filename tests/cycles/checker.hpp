#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// Finds dependency cycles in the manner of Jepsen's Elle. Transactions append unique elements to
// lists and read whole lists, so the final lists give the order of all writes, and each read shows
// where in that order it fell.

namespace xatm::test::cycles {

/// Each key's elements, as in ",10,11". A key that is left out has none.
using Lists = std::map<std::int64_t, std::string>;

struct Findings {
  std::map<std::string, int> counts;  ///< Of outcomes, and of the edges of each kind.
  /// The edges of each group of committed transactions that no serial order explains.
  std::vector<std::string> cycles;
  std::vector<std::string> violations;  ///< What even read committed forbids.
};

/// `history` has lines such as these, in any order:
///
///     try 7 1+10 2?,11,12     transaction 7 appended 10 to key 1, read key 2, and went to commit
///     committed 7             or rolled_back; with neither, `lists` settle the outcome
[[nodiscard]] Findings check(const std::string& history, const Lists& lists);

}  // namespace xatm::test::cycles
