#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "contestants/contestant.hpp"

// Ways to make transfers flat out, so that xatm can be compared with what does not use it. All take
// the MySQL row before the PostgreSQL row, so none deadlocks.
namespace xatm::bench {

struct Stint {
  std::size_t clients = 1;
  Seconds duration{};
  std::int64_t accounts = 1;  ///< Chosen evenly, from the first.
};

struct Score {
  Seconds elapsed{};
  Seconds cpu{};  ///< Of the whole process that made the transfers.
  Durations latencies{};
  std::vector<std::uint64_t> by_client{};  ///< Where it is known.

  [[nodiscard]] double transfers() const { return static_cast<double>(latencies.size()); }
  [[nodiscard]] double per_second() const { return transfers() / elapsed.count(); }
  [[nodiscard]] double cpu_microseconds_each() const { return cpu.count() * 1e6 / transfers(); }
};

/// Makes a bank's transfers back to back, and records them with it.
using Rival = std::function<Score(const Stint&)>;

/// BEGIN, UPDATE and COMMIT on one server, then on the other: 6 round trips and no atomicity.
Rival local_commits(Bank& bank, std::size_t clients);
/// The textbook XA statements, one after another: 9 round trips, and no log to recover from.
Rival bare_xa(Bank& bank, std::size_t clients);

/// A contestant of the library's, which prints every event. A transfer that aborts is a failure.
Rival by_xatm(Bank& bank, Pattern pattern, ContestantOptions options = {});

}  // namespace xatm::bench
