#include "flex/messages/group_member.hpp"

#include <fmt/format.h>

#include "flex/messages/tables.hpp"

namespace xatm::detail {

GroupMember::GroupMember(const MessageContext& context, Queue queue, const ParkedDeliveries& parked)
    : context_{context}, queue_{std::move(queue)}, parked_{parked} {
  context.local().ensure(group_tables(context.local().dialect()));
  home_ = read().home;
  if (home_.empty()) {
    context.errand([&](const Branch& branch) {
      std::ignore = insert_new(branch, "xatm_group (queue, home) VALUES (?, ?)",
                               {context.name_of(queue_), new_message_id()});
    });
    home_ = read().home;
    is_new_ = true;
  }
}

GroupRecord GroupMember::read() const {
  GroupRecord record;
  context_.errand([&](const Branch& branch) {
    for (const Row& row :
         branch.query(context_.local().sql(
                          "SELECT home, pruning, pruned_ms FROM xatm_group WHERE queue = ?"),
                      context_.name_of(queue_))) {
      record = {row[0].as<std::string>(), row[1].as<std::int64_t>(), row[2].as<std::int64_t>()};
    }
  });
  return record;
}

void GroupMember::join() {
  Broker& broker = context_.broker();
  GroupRecord record = read();
  record.home = home_;
  record.is_new = is_new_;
  Joined joined = broker.join(queue_, record);
  // The log first: the broker lends the group nothing, and says so again, until it is excused.
  while (joined == Joined::late) {
    parked_.report("missed", fmt::format("group '{}' began after messages had left the topic, and "
                                         "will never get those. It gets all others. Make up for "
                                         "them if it needs them; then dismiss this",
                                         queue_.group));
    broker.excuse(queue_);
    joined = broker.join(queue_, record);
  }
  if (joined == Joined::refused) {
    throw Error{
        Errc::config,
        fmt::format("group '{}' of topic '{}' applies its messages to another database than that "
                    "of resource '{}', and each would get only some",
                    queue_.group, queue_.topic, context_.local().name()),
        fmt::format("give each database a group of its own; if the other is gone for good, run "
                    "`HDEL xatm:{}:group:{}:{} home` in Redis",
                    context_.options().space, queue_.topic, queue_.group)};
  }
  is_new_ = false;
}

// The broker first, so that only a broker which has lost data is ever behind the row.
bool GroupMember::record_pruning(std::int64_t born) const {
  const std::optional<std::int64_t> number = context_.broker().begin_pruning(queue_);
  if (number) {
    context_.errand([&](const Branch& branch) {
      branch.exec(context_.local().sql("UPDATE xatm_group SET pruning = GREATEST(pruning, ?), "
                                       "pruned_ms = GREATEST(pruned_ms, ?) WHERE queue = ?"),
                  *number, born, context_.name_of(queue_));
    });
  }
  return number.has_value();
}

}  // namespace xatm::detail
