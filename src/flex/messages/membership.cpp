#include "flex/messages/membership.hpp"

#include <fmt/format.h>

#include "flex/messages/tables.hpp"

namespace xatm::detail {

Membership::Membership(const Station& station, Queue queue, const ParkedParcels& parked)
    : station_{station}, queue_{std::move(queue)}, parked_{parked} {
  station.local().ensure(group_tables(station.local().dialect()));
  home_ = read().home;
  if (home_.empty()) {
    station.errand([&](const Branch& branch) {
      std::ignore = insert_new(branch, "xatm_group (queue, home) VALUES (?, ?)",
                               {station.name_of(queue_), new_message_id()});
    });
    home_ = read().home;
    is_new_ = true;
  }
}

GroupRecord Membership::read() const {
  GroupRecord record;
  station_.errand([&](const Branch& branch) {
    for (const Row& row :
         branch.query(station_.local().sql(
                          "SELECT home, pruning, pruned_ms FROM xatm_group WHERE queue = ?"),
                      station_.name_of(queue_))) {
      record = {row[0].as<std::string>(), row[1].as<std::int64_t>(), row[2].as<std::int64_t>()};
    }
  });
  return record;
}

void Membership::join() {
  Broker& broker = station_.broker();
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
                    queue_.group, queue_.topic, station_.local().name()),
        fmt::format("give each database a group of its own; if the other is gone for good, run "
                    "`HDEL xatm:{}:group:{}:{} home` in Redis",
                    station_.options().space, queue_.topic, queue_.group)};
  }
  is_new_ = false;
}

// The broker first, so that only a broker which has lost data is ever behind the row.
bool Membership::record_pruning(std::int64_t born) const {
  const std::optional<std::int64_t> number = station_.broker().begin_pruning(queue_);
  if (number) {
    station_.errand([&](const Branch& branch) {
      branch.exec(station_.local().sql("UPDATE xatm_group SET pruning = GREATEST(pruning, ?), "
                                       "pruned_ms = GREATEST(pruned_ms, ?) WHERE queue = ?"),
                  *number, born, station_.name_of(queue_));
    });
  }
  return number.has_value();
}

}  // namespace xatm::detail
