#include "flex/messages/outbox_table.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "flex/messages/skip_locked.hpp"
#include "flex/messages/tables.hpp"
#include "flex/undo/open_branches.hpp"
#include "manager/transaction_state.hpp"

namespace xatm::detail {

OutboxTable::OutboxTable(const Station& station)
    : station_{station},
      owner_{station.coordinator().config().name + '/' + station.options().space},
      doorbell_{std::make_shared<Doorbell>()} {
  require_skip_locked(station.local());
  station.local().ensure(outbox_tables(station.local().dialect()));
  if (station.options().threads > 0) {
    doorbell_->relay = &relay_.emplace(station, owner_);
  } else {  // the witness reads xatm_sent, which a relay would have made
    station.local().ensure(sent_tables(station.local().dialect()));
  }
}

OutboxTable::~OutboxTable() {
  const std::lock_guard lock{doorbell_->mutex};
  doorbell_->relay = nullptr;
}

void OutboxTable::admit(const Branch& branch, const std::function<void()>& check) const {
  BranchState& state = branch.state();
  state.attempt([&](Connection&) {
    if (&state.site != &station_.local().site()) {
      throw Error{Errc::usage,
                  fmt::format("a branch on resource '{}' cannot write to the outbox of '{}'",
                              state.site.name(), station_.local().name()),
                  "pass a branch on the outbox's own resource, from the same Manager"};
    }
    undo::refuse_message_in_run(branch);
    check();
  });
}

void OutboxTable::insert(const Branch& branch, const std::string& id,
                         const flex::Message& message) const {
  // MySQL's insert replaces the caller's LAST_INSERT_ID(), so the row carries that across. A
  // variable or a SELECT would leave traces of their own.
  const bool mysql = dialect_of(branch) == Dialect::mysql;
  branch.exec(station_.local().sql(fmt::format(
                  "INSERT INTO xatm_outbox (owner, id, topic, payload, delay_ms, tries) "
                  "VALUES (?, ?, ?, ?, ?, {})",
                  mysql ? "CAST(LAST_INSERT_ID() AS SIGNED)" : "0")),
              owner_, id, message.topic, as_bytes(message.payload), message.delay.count());
  if (mysql) {
    branch.exec(
        "UPDATE xatm_outbox SET tries = LAST_INSERT_ID(tries) & 0 "
        "WHERE owner = ? AND seq = LAST_INSERT_ID()",
        owner_);
  }
  branch.state().witness = fmt::format(
      "SELECT 1 FROM xatm_outbox WHERE owner = '{0}' AND id = '{1}' UNION ALL "
      "SELECT 1 FROM xatm_sent WHERE id = '{1}'",
      owner_, id);
  branch.state().transaction().after_completion([doorbell = doorbell_](Completion completion) {
    const std::lock_guard lock{doorbell->mutex};
    if (completion == Completion::committed && doorbell->relay != nullptr) {
      doorbell->relay->wake();
    }
  });
}

}  // namespace xatm::detail
