#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "harness/clock.hpp"
#include "harness/keys.hpp"
#include "harness/reply.hpp"
#include "harness/trials.hpp"

namespace xatm::bench {

/// From this share of busy CPU time on, a result says more about the machine than the protocol.
inline constexpr double saturated_cpu_share = 0.85;

/// What a stretch of load achieved.
struct Tally {
  std::uint64_t done = 0;  ///< Have taken effect in every database.
  std::uint64_t aborted = 0;
  std::uint64_t retries = 0;  ///< Filled in only where the driver is given a Team.
  /// Open loop: were due, but no client came free in time. Their waits so far are in the latencies.
  std::uint64_t unsent = 0;
  Seconds elapsed{};  ///< Until the last had taken effect.
  /// Both from the intended start, and without the aborted.
  Durations to_acknowledge{};
  Durations to_effect{};
  double cpu_share = 0;  ///< How busy this machine's CPUs were, from 0 to 1, with any process.

  [[nodiscard]] double per_second() const { return static_cast<double>(done) / elapsed.count(); }
  /// With the counters per_second, done, aborted, retries, unsent, ack_p50_ms, ack_p99_ms,
  /// effect_p50_ms, effect_p99_ms and cpu_share.
  [[nodiscard]] Figures figures() const;
};

/// Each client starts its next piece of work when its last has taken effect, so no backlog grows.
struct ClosedLoop {
  std::size_t clients = 1;
  Seconds duration{};  ///< Nothing starts after it; what has started is waited for.
};

/// Work falls due at even intervals, however the earlier work fares. What is still unsent when
/// twice the duration has passed is given up.
struct OpenLoop {
  double per_second = 0;
  std::size_t clients = 1;  ///< The most that wait for a reply at once.
  Seconds duration{};
  /// If set, nothing more falls due once it returns true. Called from every client's thread.
  std::function<bool()> until{};
};

/// A closed loop that ends after a number of pieces of work. It keeps no latencies, so its memory
/// does not grow.
struct CountedLoop {
  std::size_t clients = 1;
  std::uint64_t count = 0;
};

/// Called from every client's thread; `client` counts from 0.
using Operation = std::function<Reply(std::size_t client, Random& random)>;

/// An operation that throws stops the others, and is thrown from here; so is Interrupted.
Tally drive(const ClosedLoop& load, const Operation& operation);
Tally drive(const OpenLoop& load, const Operation& operation);
Tally drive(const CountedLoop& load, const Operation& operation);

}  // namespace xatm::bench
