#include <future>
#include <utility>

#include "lessons/anomalies/scripts.hpp"

namespace xatm::bench::anomalies {
namespace {

void pay_by_xa(Stage& stage, Isolation isolation) {
  stage.manager().run({.isolation = isolation}, [&](Transaction& tx) {
    stage.add(tx.on(home(Purse::payer)), Purse::payer, -large_payment);
    stage.add(tx.on(home(Purse::payee)), Purse::payee, large_payment);
  });
}

}  // namespace

// The payment is atomic, and commits between the auditor's two reads. A snapshot of each database
// does not help. At serializable, that audit cannot commit, and run() repeats it.
void fractured_read(Stage& stage, Fix fix) {
  const Isolation isolation = fix == Fix::on ? Isolation::serializable : Isolation::repeatable_read;
  const Options auditor{.isolation = isolation,
                        .read_only = {home(Purse::payee), home(Purse::payer)}};
  bool paid = false;
  std::int64_t total = 0;
  stage.manager().run(auditor, [&](Transaction& tx) {
    total = stage.read(tx.on(home(Purse::payee)), Purse::payee);
    if (!std::exchange(paid, true)) {
      std::async(std::launch::async, [&] { pay_by_xa(stage, isolation); }).get();
    }
    total += stage.read(tx.on(home(Purse::payer)), Purse::payer);
  });
  stage.add_alone(Purse::audit, total);
  insist(stage.holds(Purse::payee) == large_payment, "the payment arrives");
}

}  // namespace xatm::bench::anomalies
