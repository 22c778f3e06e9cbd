#include <xatm/flex/runner.hpp>

#include "lessons/anomalies/courier.hpp"
#include "lessons/anomalies/scripts.hpp"

// A row in the other database stands for a cache of what the payer has spent or reserved.
namespace xatm::bench::anomalies {
namespace {

using CacheWriter = std::function<void(const Branch&, std::int64_t cents)>;

// The cancel would put the cache right. But the try that fails takes its barrier row with it, so
// the barrier sees a try that never ran, and skips the cancel.
void reserve_twice(Stage& stage, const CacheWriter& tell_cache) {
  const auto amount = [](const flex::Call& call) { return call.payload.at(0).as<std::int64_t>(); };
  const auto hold = [&](const Branch& branch, std::int64_t cents) {
    stage.add(branch, Purse::payer, -cents);
    stage.add(branch, Purse::reserved, cents);
    tell_cache(branch, cents);
  };
  const flex::Tcc::Step step{
      .name = "reserve",
      .resource = home(Purse::payer),
      .reserve =
          [&](Branch& branch, const flex::Call& call) {
            hold(branch, amount(call));
            if (amount(call) == large_payment) {
              throw ScriptedFailure{};
            }
          },
      .confirm = [&](Branch& branch,
                     const flex::Call& call) { stage.add(branch, Purse::reserved, -amount(call)); },
      .cancel = [&](Branch& branch, const flex::Call& call) { hold(branch, -amount(call)); }};
  flex::Runner runner{stage.manager(), {.tccs = {{"pay", {step}}}}};
  insist(runner.run("pay", {large_payment}).state == flex::Outcome::State::undone,
         "the large payment is cancelled");
  insist(runner.run("pay", {small_payment}).done(), "the small payment is confirmed");
}

}  // namespace

void effect_outside_barrier(Stage& stage, Fix fix) {
  if (fix == Fix::on) {
    const auto courier = Courier::to(Purse::cache, stage, fix);
    reserve_twice(stage,
                  [&](const Branch& branch, std::int64_t cents) { courier->send(branch, cents); });
    courier->deliver_all();
  } else {
    reserve_twice(stage,
                  [&](const Branch&, std::int64_t cents) { stage.add_alone(Purse::cache, cents); });
  }
  insist(stage.holds(Purse::payer) == payer_opening_cents - small_payment &&
             stage.holds(Purse::reserved) == 0,
         "the failed try's SQL is rolled back");
}

}  // namespace xatm::bench::anomalies
