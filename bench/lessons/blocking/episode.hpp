#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lessons/blocking/bystanders.hpp"
#include "lessons/blocking/crash.hpp"
#include "lessons/kit/auditor.hpp"

namespace xatm::bench::blocking {

inline constexpr Transfer doomed_transfer{.from = 0, .to = 0, .cents = 100};
/// Enough accounts that bystanders seldom meet each other.
inline constexpr BankOptions crash_bank{.accounts = 32};

struct Plan {
  Milliseconds outage{};  ///< From the kill until the job is started again.
  std::size_t sessions_per_database = 0;

  /// The bystanders are at work for this long before the coordinator's cue.
  [[nodiscard]] Milliseconds lead() const { return outage / 8; }
};

/// What became of the transfer.
enum class Fate : std::uint8_t { completed, undone, money_lost };

/// One crash, from before the kill until all is well again.
struct Episode {
  Instant killed{};
  Instant restarted{};
  Instant recovered{};        ///< The books were right, or had been given up on, and nobody waited.
  std::vector<Wait> waits{};  ///< For the transfer's own rows.
  std::vector<Audit> audits{};
  Fate fate = Fate::completed;
  double cpu_share = 0;  ///< During the outage.

  [[nodiscard]] std::size_t blocked_at(Instant instant) const;
  [[nodiscard]] std::int64_t missing_cents_at(Instant instant) const;
  /// Among those still blocked at the restart, and from the kill at the earliest.
  [[nodiscard]] Milliseconds longest_wait() const;
  /// How long the audits were wrong, in all.
  [[nodiscard]] Milliseconds exposed() const;
};

/// Kills a coordinator among bystanders, starts its job again after the outage, and checks the
/// bank's invariant. It forks, so this process must have no other thread, and the bank no proxy.
Episode stage_crash(const Crash& crash, const Plan& plan, const Servers& servers, Bank& bank);

}  // namespace xatm::bench::blocking
