#pragma once

#include <cstdint>
#include <optional>
#include <xatm/flex/steps.hpp>

#include "flex/workflow/barrier.hpp"

namespace xatm::detail {

/// One attempt at a saga or a TCC: takes its steps through their barriers. What is left to do is
/// whatever the barriers do not absorb, so nothing about a single step is ever logged.
class Stepper {
 public:
  Stepper(Barriers& barriers, const TxId& id, const StoredRun& run);

  RunEnd advance(const flex::Saga& saga);
  RunEnd compensate(const flex::Saga& saga);

  [[nodiscard]] std::optional<TurnBack> reserve(const flex::Tcc& tcc);
  RunEnd confirm(const flex::Tcc& tcc);
  RunEnd cancel(const flex::Tcc& tcc);

 private:
  using Index = std::uint32_t;

  [[nodiscard]] Index count() const { return static_cast<Index>(run_.steps.size()); }
  [[nodiscard]] Barrier& barrier(Index step) const;
  [[nodiscard]] BarrierKey key(Index step) const;
  [[nodiscard]] Barrier::Work work(const flex::Action& action) const;
  /// Calls `body`, and puts the step's name to a fault.
  void on_step(Index step, const std::function<void()>& body) const;
  /// Goes on past a step that fails, and throws the first failure at the end. RunStuck comes before
  /// any other, since a retry would find that step done, and RunOutage after.
  void on_steps_below(Index end, const std::function<void(Index)>& body) const;

  Barriers& barriers_;
  const TxId& id_;
  const StoredRun& run_;
  std::string id_text_;
  Values payload_;
  mutable bool called_action_ = false;  ///< Of the step under way.
};

}  // namespace xatm::detail
