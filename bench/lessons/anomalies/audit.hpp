#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <xatm/manager.hpp>

#include "contestants/contestant.hpp"
#include "harness/trials.hpp"
#include "lessons/kit/auditor.hpp"

namespace xatm::bench::anomalies {

/// Whose transfers are audited. If they have an isolation level, the auditor has the same.
struct Subject {
  std::string_view key;
  std::string_view label;
  Pattern pattern;
  Isolation isolation = Isolation::server_default;
};

inline constexpr std::array<Subject, 9> subjects{{
    {"local", "Local commits", Pattern::local},
    {"xa", "XA", Pattern::xa},
    {"xa_serializable", "XA, serializable", Pattern::xa, Isolation::serializable},
    {"xa_strict", "XA, strict", Pattern::xa, Isolation::strict},
    {"saga", "Saga", Pattern::saga},
    {"tcc", "TCC", Pattern::tcc},
    {"undo", "Undo log", Pattern::undo},
    {"outbox", "Outbox", Pattern::outbox},
    {"half", "Half messages", Pattern::half},
}};

/// A subject on a bank of its own, warmed up, with an auditor beside it.
class AuditedTeam {
 public:
  AuditedTeam(const Servers& servers, const Subject& subject, Milliseconds delay);

  /// Audits while the load runs, and checks the invariant. To the load's own counters it adds:
  /// - audits, and wrong_percent of them;
  /// - mean_error_cents of the wrong audits, and largest_error_cents;
  /// - wrong_ms for each transfer, and longest_wrong_ms at a stretch;
  /// - converge_p50_ms and converge_max_ms, from a transfer's acknowledgement to its last commit.
  Figures take_turn(const OpenLoop& load);

 private:
  [[nodiscard]] std::int64_t missing_cents();

  Team team_;
  Books books_;
  Isolation isolation_;
  std::optional<Manager> isolated_auditor_;
};

}  // namespace xatm::bench::anomalies
