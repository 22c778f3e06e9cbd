#include "flex/messages/outbox_table.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "flex/messages/broker.hpp"
#include "flex/messages/forwarder.hpp"
#include "flex/undo/open_branches.hpp"
#include "transaction/branch_state.hpp"

namespace xatm::detail {

OutboxTable::OutboxTable(const MessageContext& context, flex::Outbox::Publish publish)
    : context_{context},
      owner_{fmt::format("{}/{}{}", context.services().config().name, context.options().space,
                         publish ? "+own" : "")},
      doorbell_{std::make_shared<Doorbell>()},
      sender_{publish ? std::make_unique<Forwarder>(context, owner_, std::move(publish))
                      : broker_of(context.services().config()).open_sender(context, owner_)} {
  if (context.options().threads > 0) {
    doorbell_->relay = &relay_.emplace(context, *sender_);
  }
}

OutboxTable::~OutboxTable() {
  const std::lock_guard lock{doorbell_->mutex};
  doorbell_->relay = nullptr;
}

void OutboxTable::admit(const Branch& branch, const std::function<void()>& check) const {
  BranchState& state = branch.state();
  state.attempt([&](SqlConnection&) {
    if (&state.pool != &context_.local().pool()) {
      throw Error{Errc::usage,
                  fmt::format("a branch on resource '{}' cannot write to the outbox of '{}'",
                              state.pool.name(), context_.local().name()),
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
  branch.exec(context_.local().sql(fmt::format(
                  "INSERT INTO xatm_outbox (owner, id, topic, payload, delay_ms, msg_key, tries) "
                  "VALUES (?, ?, ?, ?, ?, ?, {})",
                  mysql ? "CAST(LAST_INSERT_ID() AS SIGNED)" : "DEFAULT")),
              owner_, id, message.topic, as_bytes(message.payload), message.delay.count(),
              as_bytes(message.key));
  if (mysql) {
    branch.exec(
        "UPDATE xatm_outbox SET tries = LAST_INSERT_ID(tries) & 0 "
        "WHERE owner = ? AND seq = LAST_INSERT_ID()",
        owner_);
  }
  branch.state().commit_proof = fmt::format(
      "SELECT 1 FROM xatm_outbox WHERE owner = '{0}' AND id = '{1}' UNION ALL "
      "SELECT 1 FROM xatm_unconfirmed WHERE owner = '{0}' AND id = '{1}' UNION ALL "
      "SELECT 1 FROM xatm_sent WHERE id = '{1}'",
      owner_, id);
  if (!message.key.empty()) {  // or the caller's next message could commit first
    branch.state().return_after_commit();
  }
  branch.state().after_completion([doorbell = doorbell_](Completion completion) {
    const std::lock_guard lock{doorbell->mutex};
    if (completion == Completion::committed && doorbell->relay != nullptr) {
      doorbell->relay->wake();
    }
  });
}

}  // namespace xatm::detail
