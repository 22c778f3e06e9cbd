#include "flex/messages/outbox_table.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "flex/messages/tables.hpp"
#include "flex/undo/open_branches.hpp"
#include "manager/transaction_state.hpp"

namespace xatm::detail {

OutboxTable::OutboxTable(const Station& station)
    : station_{station},
      owner_{station.coordinator().config().name + '/' + station.options().space},
      doorbell_{std::make_shared<Doorbell>()} {
  station.local().ensure(outbox_tables(station.local().dialect()));
  if (station.options().threads > 0) {
    doorbell_->relay = &relay_.emplace(station, owner_);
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
  branch.exec(station_.local().sql("INSERT INTO xatm_outbox (owner, id, topic, payload, delay_ms) "
                                   "VALUES (?, ?, ?, ?, ?)"),
              owner_, id, message.topic, as_bytes(message.payload), message.delay.count());
  branch.state().transaction().after_completion([doorbell = doorbell_](Completion completion) {
    const std::lock_guard lock{doorbell->mutex};
    if (completion == Completion::committed && doorbell->relay != nullptr) {
      doorbell->relay->wake();
    }
  });
}

}  // namespace xatm::detail
