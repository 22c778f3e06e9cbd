#include "lessons/anomalies/courier.hpp"
#include "lessons/anomalies/scripts.hpp"

namespace xatm::bench::anomalies {
namespace {

void debit_and_send(const Stage& stage, const Branch& branch, Courier& courier,
                    std::int64_t cents) {
  stage.add(branch, Purse::payer, -cents);
  courier.send(branch, cents);
}

}  // namespace

void send_then_roll_back(Stage& stage, Fix fix) {
  const auto courier = Courier::to(Purse::payee, stage, fix);
  Transaction doomed = stage.manager().begin();
  debit_and_send(stage, doomed.on(home(Purse::payer)), *courier, large_payment);
  doomed.rollback();
  stage.alone(Purse::payer,
              [&](Branch& branch) { debit_and_send(stage, branch, *courier, small_payment); });
  courier->deliver_all();
  insist(stage.holds(Purse::payer) == payer_opening_cents - small_payment,
         "only the small debit commits");
}

void duplicate_delivery(Stage& stage, Fix fix) {
  const auto courier = Courier::to(Purse::payee, stage, fix);
  stage.alone(Purse::payer,
              [&](Branch& branch) { debit_and_send(stage, branch, *courier, large_payment); });
  courier->deliver_all();
  insist(stage.holds(Purse::payee) == large_payment, "the first delivery is applied");
  courier->rewind();
  courier->deliver_all();
}

}  // namespace xatm::bench::anomalies
