#include "flex/messages/outbox_table.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "flex/messages/tables.hpp"
#include "flex/undo/open_branches.hpp"
#include "transaction/branch_state.hpp"

namespace xatm::detail {
namespace {

/// A relay passes over rows that others hold, which not every supported server can do.
void require_skip_locked(const LocalTransactions& local) {
  if (local.dialect() != Dialect::mysql) {
    return;
  }
  std::string version;
  local.run([&](const Branch& branch) {
    version = branch.query("SELECT VERSION()")[0][0].as<std::string>();
  });
  if (version.starts_with("10.5.")) {  // the only series without it that a Manager accepts
    throw Error{Errc::unsuitable_server,
                fmt::format("resource '{}' is version {}, and an outbox needs SKIP LOCKED",
                            local.name(), printable(version)),
                "upgrade to MariaDB 10.6 or later, or use half messages"};
  }
}

}  // namespace

OutboxTable::OutboxTable(const MessageContext& context)
    : context_{context},
      owner_{context.services().config().name + '/' + context.options().space},
      doorbell_{std::make_shared<Doorbell>()} {
  require_skip_locked(context.local());
  context.local().ensure(outbox_tables(context.local().dialect()));
  if (context.options().threads > 0) {
    doorbell_->relay = &relay_.emplace(context, owner_);
  } else {  // the commit proof reads xatm_sent, which a relay would have made
    context.local().ensure(sent_tables(context.local().dialect()));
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
  branch.state().commit_proof = fmt::format(
      "SELECT 1 FROM xatm_outbox WHERE owner = '{0}' AND id = '{1}' UNION ALL "
      "SELECT 1 FROM xatm_sent WHERE id = '{1}'",
      owner_, id);
  branch.state().after_completion([doorbell = doorbell_](Completion completion) {
    const std::lock_guard lock{doorbell->mutex};
    if (completion == Completion::committed && doorbell->relay != nullptr) {
      doorbell->relay->wake();
    }
  });
}

}  // namespace xatm::detail
