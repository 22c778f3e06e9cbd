#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "support/database.hpp"

namespace xatm::test::cycles {

/// What serializable work leaves in one PostgreSQL database: a rolled-back row of xatm_ticket for
/// each vote, which autovacuum must clear, and its server's predicate locks.
class Footprint {
 public:
  explicit Footprint(Database& database) : database_{database} {}

  /// Prints the present sizes, and fails the test if they are out of bounds.
  void sample(std::int64_t commits);
  /// Expects idle jobs to keep no snapshot and no predicate lock, and prints the largest sizes.
  void expect_nothing_held();
  /// Waits for autovacuum, which comes about once a minute.
  void expect_vacuumed();

 private:
  struct Sample {
    std::chrono::steady_clock::time_point time;
    std::int64_t commits;
  };

  Database& database_;
  std::vector<Sample> samples_{{std::chrono::steady_clock::now(), 0}};
  std::int64_t busiest_ = 0;  // the most commits that may have fallen between two vacuums
  std::int64_t most_bytes_ = 0;
  std::int64_t most_locks_ = 0;
};

}  // namespace xatm::test::cycles
