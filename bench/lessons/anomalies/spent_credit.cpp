#include <xatm/flex/runner.hpp>

#include "lessons/anomalies/scripts.hpp"

namespace xatm::bench::anomalies {
namespace {

flex::Action adding(const Stage& stage, Purse purse, std::int64_t cents) {
  return [&stage, purse, cents](Branch& branch, const flex::Call&) {
    stage.add(branch, purse, cents);
  };
}

flex::Saga credit_at_once(const Stage& stage, const flex::Action& debit) {
  return {"pay",
          {{"credit", home(Purse::payee), adding(stage, Purse::payee, large_payment),
            adding(stage, Purse::payee, -large_payment)},
           {"debit", home(Purse::payer), debit}}};
}

flex::Tcc credit_when_confirmed(const Stage& stage, const flex::Action& debit) {
  const auto hand_over = [&stage](Branch& branch, const flex::Call&) {
    stage.add(branch, Purse::incoming, -large_payment);
    stage.add(branch, Purse::payee, large_payment);
  };
  return {"pay",
          {{"credit", home(Purse::payee), adding(stage, Purse::incoming, large_payment), hand_over,
            adding(stage, Purse::incoming, -large_payment)},
           {"debit", home(Purse::payer), debit, adding(stage, Purse::payer, 0),
            adding(stage, Purse::payer, large_payment)}}};
}

}  // namespace

void spent_credit(Stage& stage, Fix fix) {
  // The second step runs once the first has committed, so the payee goes shopping from inside it.
  bool credit_was_under_way = false;
  const auto refused_debit = [&](Branch&, const flex::Call&) {
    credit_was_under_way =
        stage.holds(Purse::payee) + stage.holds(Purse::incoming) == large_payment;
    stage.alone(Purse::payee, [&stage](Branch& shop) {
      if (stage.read(shop, Purse::payee) >= large_payment) {
        stage.add(shop, Purse::payee, -large_payment);
      }
    });
    throw flex::Refused{"the payer's card is blocked"};
  };
  flex::Definitions definitions;
  if (fix == Fix::on) {
    definitions.tccs.push_back(credit_when_confirmed(stage, refused_debit));
  } else {
    definitions.sagas.push_back(credit_at_once(stage, refused_debit));
  }
  flex::Runner runner{stage.manager(), definitions};
  insist(runner.run("pay").state == flex::Outcome::State::undone, "the payment is undone");
  insist(credit_was_under_way, "the first step commits before the payee spends");
  insist(stage.holds(Purse::incoming) == 0, "nothing stays announced");
}

}  // namespace xatm::bench::anomalies
