#include "lessons/anomalies/catalogue.hpp"

#include <array>

#include "lessons/anomalies/scripts.hpp"

namespace xatm::bench::anomalies {

std::span<const Anomaly> catalogue() {
  static constexpr std::array<Anomaly, 7> all{{
      {.key = "fractured_read",
       .title = "XA's fractured read",
       .naive = "The auditor reads a snapshot of each database",
       .fix = "Serializable isolation, for auditor and transfer",
       .script = fractured_read,
       .witness = Purse::audit,
       .right_cents = payer_opening_cents},
      {.key = "spent_credit",
       .title = "Credit spent before compensation",
       .naive = "A saga credits first, and takes it back",
       .fix = "TCC: the credit waits for its confirm",
       .script = spent_credit,
       .witness = Purse::payee,
       .right_cents = 0},
      {.key = "cancel_before_try",
       .title = "Cancel before try",
       .naive = "A cancel that finds nothing does nothing",
       .fix = "The barrier: that cancel bars the try",
       .script = cancel_before_try,
       .witness = Purse::reserved,
       .right_cents = small_payment},
      {.key = "dirty_write",
       .title = "A dirty write defeats undo",
       .naive = "The before image is put back, with no lock",
       .fix = "The undo log: the writer waits for its global lock",
       .script = dirty_write,
       .witness = Purse::payer,
       .right_cents = payer_opening_cents + small_payment},
      {.key = "send_then_roll_back",
       .title = "A send in a transaction that rolls back",
       .naive = "The message goes straight to the broker",
       .fix = "The outbox: it commits with the debit",
       .script = send_then_roll_back,
       .witness = Purse::payee,
       .right_cents = small_payment},
      {.key = "duplicate_delivery",
       .title = "A duplicate delivery",
       .naive = "Every delivery is applied",
       .fix = "The consumer: the message's id commits with the credit",
       .script = duplicate_delivery,
       .witness = Purse::payee,
       .right_cents = large_payment},
      {.key = "effect_outside_barrier",
       .title = "An effect outside the barrier",
       .naive = "A try writes to a cache, and counts on its cancel",
       .fix = "The try posts the cache's change to the outbox",
       .script = effect_outside_barrier,
       .witness = Purse::cache,
       .right_cents = small_payment},
  }};
  return all;
}

Sighting play(const Anomaly& anomaly, const Servers& servers, Fix fix) {
  Stage stage{servers};
  anomaly.script(stage, fix);
  const std::int64_t cents = stage.holds(anomaly.witness);
  return {cents, cents != anomaly.right_cents};
}

}  // namespace xatm::bench::anomalies
