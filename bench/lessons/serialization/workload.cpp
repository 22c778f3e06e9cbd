#include "lessons/serialization/workload.hpp"

#include <fmt/format.h>

#include "harness/stop.hpp"

namespace xatm::bench::serialization {

CheckedTransfers::CheckedTransfers(Bank& bank, std::int64_t accounts_each)
    : bank_{bank},
      accounts_each_{accounts_each},
      keys_{Keys::uniform(accounts_each)},
      manager_{bank.config()} {}

CheckedTransfers::Visit CheckedTransfers::draw(const Leg& leg, Sharing sharing, std::size_t client,
                                               Random& random) const {
  const Sharing here = leg.side == Leg::Side::debit ? Sharing::mysql : Sharing::postgres;
  const std::int64_t first =
      sharing == here ? 0 : static_cast<std::int64_t>(client) * accounts_each_;
  return {&leg, first + keys_.account(random), first + keys_.account(random)};
}

void CheckedTransfers::make(const Visit& visit, std::int64_t cents, Transaction& tx) const {
  const Branch& branch = tx.on(visit.leg->resource);
  branch.query(fmt::format("SELECT SUM(cents) FROM {} WHERE id IN ({})", bank_.accounts_table(),
                           visit.leg->side == Leg::Side::debit ? "?, ?" : "$1, $2"),
               visit.account, visit.other_account);
  branch.exec(visit.leg->sql, cents, visit.account);
}

bool CheckedTransfers::commit(Isolation isolation, Losses& losses, const Manager::Work& work) {
  std::optional<Instant> attempt_began;
  const auto lose_attempt = [&] {
    ++losses.attempts;
    losses.milliseconds += Milliseconds{Clock::now() - attempt_began.value()}.count();
  };
  try {
    manager_.run({.isolation = isolation}, [&](Transaction& tx) {
      if (attempt_began) {
        lose_attempt();
      }
      attempt_began = Clock::now();
      try {
        work(tx);
      } catch (const Error& error) {
        losses.deadlocks += error.code() == Errc::deadlock ? 1 : 0;
        throw;
      }
    });
    return true;
  } catch (const RolledBack& error) {
    if (!error.transient()) {
      throw;
    }
    lose_attempt();
    return false;
  }
}

Reply CheckedTransfers::transfer(const Terms& terms, std::size_t client, Random& random,
                                 Losses& losses) {
  const Visit debit = draw(bank_.legs().at(0), terms.sharing, client, random);
  const Visit credit = draw(bank_.legs().at(1), terms.sharing, client, random);
  const std::int64_t cents = keys_.transfer(random).cents;
  const bool together = terms.pattern == Pattern::xa;

  if (!commit(terms.isolation, losses, [&](Transaction& tx) {
        make(debit, cents, tx);
        if (together) {
          make(credit, cents, tx);
        }
      })) {
    return {Reply::Kind::aborted};
  }
  // A local debit cannot be taken back, so its credit must not be given up.
  while (!together &&
         !commit(terms.isolation, losses, [&](Transaction& tx) { make(credit, cents, tx); })) {
    throw_if_stopped();
  }
  bank_.record({debit.account, credit.account, cents});
  return {};
}

}  // namespace xatm::bench::serialization
