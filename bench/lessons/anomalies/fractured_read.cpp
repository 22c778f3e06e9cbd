#include <future>

#include "harness/stop.hpp"
#include "lessons/anomalies/scripts.hpp"

namespace xatm::bench::anomalies {
namespace {

std::future<void> start_xa_payment(Stage& stage, Isolation isolation) {
  return std::async(std::launch::async, [&stage, isolation] {
    stage.manager().run({.isolation = isolation}, [&](Transaction& tx) {
      stage.add(tx.on(home(Purse::payer)), Purse::payer, -large_payment);
      stage.add(tx.on(home(Purse::payee)), Purse::payee, large_payment);
    });
  });
}

// Each database is serializable, and the payment is atomic. Neither helps.
std::int64_t audit_one_by_one(Stage& stage) {
  const auto read_alone = [&](Purse purse) {
    std::int64_t cents = 0;
    stage.manager().run({.isolation = Isolation::serializable},
                        [&](Transaction& tx) { cents = stage.read(tx.on(home(purse)), purse); });
    return cents;
  };
  const std::int64_t payee = read_alone(Purse::payee);
  start_xa_payment(stage, Isolation::serializable).get();
  return payee + read_alone(Purse::payer);
}

std::int64_t audit_strictly(Stage& stage) {
  std::future<void> payment;  // outlives the auditor, whose end it may be waiting for
  Transaction auditor = stage.manager().begin({.isolation = Isolation::strict});
  std::int64_t total = stage.read(auditor.on(home(Purse::payee)), Purse::payee);
  payment = start_xa_payment(stage, Isolation::strict);
  await("the payment to commit or to wait for a lock", [&] {
    return payment.wait_for(std::chrono::seconds{0}) == std::future_status::ready ||
           stage.strict_transaction_waits();
  });
  total += stage.read(auditor.on(home(Purse::payer)), Purse::payer);
  auditor.commit();
  payment.get();
  return total;
}

}  // namespace

void fractured_read(Stage& stage, Fix fix) {
  stage.add_alone(Purse::audit, fix == Fix::on ? audit_strictly(stage) : audit_one_by_one(stage));
  insist(stage.holds(Purse::payee) == large_payment, "the payment arrives");
}

}  // namespace xatm::bench::anomalies
