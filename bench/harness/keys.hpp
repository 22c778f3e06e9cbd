#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "harness/bank.hpp"

namespace xatm::bench {

using Random = std::mt19937_64;

/// How accounts are chosen. Thread-safe, given a Random for each thread.
class Keys {
 public:
  static Keys uniform(std::int64_t accounts) { return skewed(accounts, 0); }
  /// Zipf's law: account N is chosen in proportion to 1 / (N + 1) ^ exponent.
  static Keys skewed(std::int64_t accounts, double exponent);
  /// Always account 0.
  static Keys hot() { return uniform(1); }

  [[nodiscard]] std::int64_t account(Random& random) const;
  /// Of 1 to 100 cents, between two accounts that are chosen independently.
  [[nodiscard]] Transfer transfer(Random& random) const;
  /// The share of choices that fall on account 0, which no other exceeds.
  [[nodiscard]] double hottest_share() const;

 private:
  std::vector<double> cumulative_weights_;
};

}  // namespace xatm::bench
