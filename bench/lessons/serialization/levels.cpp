#include "lessons/serialization/levels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <xatm/error.hpp>

#include "lessons/kit/sweep.hpp"

namespace xatm::bench::serialization {
namespace {

Config config_for(const Bank& bank, Level::Sessions sessions) {
  Config config = bank.config();
  space_out_chores(config);
  if (sessions == Level::Sessions::serializable) {
    config.resources.at(mysql_resource).session_sql = {
        "SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE"};
    config.resources.at(postgres_resource).session_sql = {
        "SET default_transaction_isolation = 'serializable'"};
  }
  return config;
}

}  // namespace

std::string case_name(const Level& level, const std::string& condition) {
  return fmt::format("{}/{}", level.name, condition);
}

Teller::Teller(Bank& bank)
    : bank_{bank},
      as_found_{config_for(bank, Level::Sessions::as_found)},
      serializable_sessions_{config_for(bank, Level::Sessions::serializable)} {}

Manager& Teller::manager(const Level& level) {
  return level.sessions == Level::Sessions::serializable ? serializable_sessions_ : as_found_;
}

bool Teller::commit(const Level& level, const Manager::Work& work, const Strings& read_only) {
  try {
    manager(level).run({.isolation = level.isolation, .read_only = read_only},
                       [&](Transaction& tx) {
                         try {
                           work(tx);
                         } catch (const Error& error) {
                           deadlocks_ += error.code() == Errc::deadlock ? 1 : 0;
                           throw;
                         }
                       });
    return true;
  } catch (const RolledBack& error) {
    if (!error.transient()) {
      throw;
    }
    return false;
  }
}

Reply Teller::transfer(const Level& level, const Transfer& transfer) {
  if (!commit(level, [&](Transaction& tx) {
        for (const Leg& leg : bank_.legs()) {
          tx.on(leg.resource).exec(leg.sql, transfer.cents, leg.account(transfer));
        }
      })) {
    return {Reply::Kind::aborted};
  }
  bank_.record(transfer);
  return {};
}

Figures Teller::take_turn(const Level& level, const ClosedLoop& load, const Operation& operation) {
  const Metrics before = manager(level).metrics();
  deadlocks_ = 0;
  Tally tally = drive(load, operation);
  const Metrics after = manager(level).metrics();
  bank_.check_invariant();

  tally.retries = after.retried - before.retried;
  const auto per_100 = [&](std::uint64_t count) {
    return 100 * static_cast<double>(count) / std::max(static_cast<double>(tally.done), 1.0);
  };
  Figures figures = tally.figures();
  figures.counters["serialization_failures"] =
      per_100(after.serialization_failures - before.serialization_failures);
  figures.counters["deadlocks"] = per_100(deadlocks_);
  figures.counters["fallbacks"] = per_100(after.exclusive_fallbacks - before.exclusive_fallbacks);
  return figures;
}

}  // namespace xatm::bench::serialization
