#pragma once

#include "lessons/anomalies/catalogue.hpp"

// Each script throws if one of its steps did not happen as told, so that an anomaly cannot seem to
// vanish because nothing was done.
namespace xatm::bench::anomalies {

/// The payment that goes wrong, and the small one beside it.
inline constexpr std::int64_t large_payment = 30;
inline constexpr std::int64_t small_payment = 5;

/// A large payment is made between an auditor's reads of payee and payer. It records their sum.
void fractured_read(Stage& stage, Fix fix);
/// The payee tries to spend a large payment whose debit is then refused.
void spent_credit(Stage& stage, Fix fix);
/// The cancel of a large reservation overtakes its try. A small one is then tried in good order.
void cancel_before_try(Stage& stage, Fix fix);
/// A small deposit is made to the payer between a large debit and its rollback.
void dirty_write(Stage& stage, Fix fix);
/// A large payment sends its message and rolls back. A small one commits.
void send_then_roll_back(Stage& stage, Fix fix);
/// The broker forgets that a large payment's message was acknowledged.
void duplicate_delivery(Stage& stage, Fix fix);
/// A try reserves a large amount, notes it in a cache and fails. A small one succeeds.
void effect_outside_barrier(Stage& stage, Fix fix);

}  // namespace xatm::bench::anomalies
