#include <tuple>

#include "extension/services.hpp"
#include "flex/workflow/barrier.hpp"
#include "lessons/anomalies/scripts.hpp"

// The script stands in for the network, and hands a participant its calls in the wrong order. So it
// calls the barrier that flex::Runner puts around every step, and not the Runner.
namespace xatm::bench::anomalies {
namespace {

/// Calls for the reservation of an amount, which also tells one reservation from another.
struct BranchRecord {
  std::function<void(std::int64_t)> reserve;
  std::function<void(std::int64_t)> cancel;
};

void move_to_reserve(const Stage& stage, const Branch& branch, std::int64_t cents) {
  stage.add(branch, Purse::payer, -cents);
  stage.add(branch, Purse::reserved, cents);
}

void overtake(const BranchRecord& participant) {
  participant.cancel(large_payment);
  participant.reserve(large_payment);
  participant.reserve(small_payment);
}

// It takes care not to release what was never reserved, but keeps no note of having been asked.
void overtake_unguarded(Stage& stage) {
  const auto reserve = [&](std::int64_t cents) {
    stage.alone(Purse::reserved, [&](Branch& branch) { move_to_reserve(stage, branch, cents); });
  };
  const auto cancel = [&](std::int64_t cents) {
    stage.alone(Purse::reserved, [&](Branch& branch) {
      if (stage.read(branch, Purse::reserved) >= cents) {
        move_to_reserve(stage, branch, -cents);
      }
    });
  };
  overtake({reserve, cancel});
}

void overtake_at_barrier(Stage& stage) {
  const detail::Services services{stage.manager()};
  detail::Barrier barrier{services, home(Purse::reserved)};
  const auto key = [&](std::int64_t cents) {
    const detail::Sequence run{static_cast<std::uint64_t>(cents)};
    return detail::BarrierKey{{services.owner(), run}, 0, "reserve"};
  };
  const auto reserve = [&](std::int64_t cents) {
    std::ignore =
        barrier.apply(key(cents), [&](Branch& branch) { move_to_reserve(stage, branch, cents); });
  };
  const auto cancel = [&](std::int64_t cents) {
    barrier.undo(key(cents), [&](Branch& branch) { move_to_reserve(stage, branch, -cents); });
  };
  overtake({reserve, cancel});
}

}  // namespace

void cancel_before_try(Stage& stage, Fix fix) {
  if (fix == Fix::on) {
    overtake_at_barrier(stage);
  } else {
    overtake_unguarded(stage);
  }
}

}  // namespace xatm::bench::anomalies
