#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <xatm/flex/retry.hpp>

#include "flex/workflow/pattern.hpp"
#include "flex/workflow/run_store.hpp"

namespace xatm::detail {

/// What an engine is to a run.
enum class Standing : std::uint8_t {
  owner,   ///< It is ours, and no caller holds it; or its owner is dead, and it is ours to take.
  helper,  ///< Someone alive has it. We may turn it back once it is overdue, but never end it.
};

/// What a change to a run's record leaves to do once it is durable.
struct Verdict {
  enum class Next : std::uint8_t { nothing, wait, carry_out };
  Next next = Next::nothing;
  std::optional<StoredRun> run{};  ///< As it now stands, unless it has ended.
  std::optional<Parked> parked{};  ///< To be announced.
};

/// Every rule for moving a run's record from one state to the next. The members that return a
/// Verdict go inside one write of the log, which is what decides each race.
class StateMachine {
 public:
  StateMachine(const RunPattern& pattern, const flex::Retry& retry, Epoch self)
      : pattern_{pattern}, retry_{retry}, self_{self} {}

  /// When the background should next take the run up; never, if it has no business with it.
  [[nodiscard]] std::optional<Timestamp> due(const Records& records, const TxId& id,
                                             const StoredRun& run, Standing standing) const;

  /// The background's turn: obeys a ruling, takes over, turns back, parks, or begins an attempt.
  [[nodiscard]] Verdict take_up(Records& records, const TxId& id, StoredRun run,
                                Standing standing) const;

  /// The owner's wish for a direction. One that the run can no longer take is ignored, but an
  /// obstacle parks it even if it has been turned back already.
  [[nodiscard]] static Verdict turn(Records& records, const TxId& id, StoredRun run, RunPhase phase,
                                    const TurnBack& turn);

  enum class Prospect : bool { may_pass, hopeless };
  [[nodiscard]] Verdict fail(Records& records, const TxId& id, StoredRun run,
                             const std::string& fault, Prospect prospect) const;

  /// Gives back the attempt that an outage has spoiled. `outages` counts those in a row.
  [[nodiscard]] Verdict postpone(Records& records, const TxId& id, StoredRun run,
                                 const std::string& fault, std::size_t outages) const;

  /// A helper has undone an overdue run.
  [[nodiscard]] static Verdict release(Records& records, const TxId& id, StoredRun run);

 private:
  [[nodiscard]] Verdict give_up(Records& records, const TxId& id, StoredRun run) const;

  const RunPattern& pattern_;
  flex::Retry retry_;
  Epoch self_;
};

}  // namespace xatm::detail
