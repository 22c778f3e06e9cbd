#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "contestants/contestant.hpp"
#include "harness/wiretap.hpp"

// How long rows stay locked, read off the wire on the server's side of the delay. A lock is granted
// just before the server answers the statement that takes it, and released just before it answers
// the commit or rollback. So time spent waiting for a lock is not counted as holding it.
namespace xatm::bench {

struct LockSpan {
  std::string resource{};
  Instant granted{};
  Instant released{};

  [[nodiscard]] Milliseconds held() const { return released - granted; }
};

/// One span for each local transaction or branch that updated `table`, or read it FOR UPDATE. It
/// holds under any load.
std::vector<LockSpan> row_locks(const std::vector<RoundTrip>& trips, const std::string& table);

/// The undo log's global locks, which outlast its row locks: one span for each resource. `trips`
/// must be those of a single run.
std::vector<LockSpan> global_locks(const std::vector<RoundTrip>& trips, const std::string& table);

struct TracedTransfer {
  Instant began{};
  Instant acknowledged{};
  Instant took_effect{};
  std::vector<RoundTrip> trips{};
};

/// Makes one transfer, and returns all that was sent until `linger` after it had settled.
TracedTransfer trace_transfer(Team& team, const Transfer& transfer, Milliseconds linger = {});

/// How long it kept other transfers from each account: the sum of its row locks, of which tcc takes
/// two, or for undo the global lock.
/// @throws std::runtime_error  unless each database shows a lock.
std::map<std::string, Milliseconds> held_by_resource(const Team& team, const TracedTransfer& trace);

/// The same, over many transfers.
struct LockHolds {
  Durations debited{};   ///< On mysql_resource.
  Durations credited{};  ///< On postgres_resource.
  Durations longest{};   ///< Of all its accounts. 1 / this is the ceiling on a hot row.
};

/// Makes transfers one at a time, and checks the invariant. The team's bank must have a delay.
LockHolds measure_lock_holds(Team& team, std::size_t transfers);

}  // namespace xatm::bench
