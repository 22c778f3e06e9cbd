#include "flex/messages/redis/sent.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "flex/messages/tables.hpp"

namespace xatm::detail {
namespace {

constexpr std::size_t sent_page_rows = 1024;
constexpr std::size_t resent_bytes = std::size_t{4} << 20U;
constexpr std::size_t longest_group_name = 100;
constexpr std::string_view sent_by_key = "WHERE sender = ? AND seq = ? AND id = ?";

}  // namespace

Sent::Sent(const MessageContext& context, Streams& streams, std::string sender,
           const ParkedDeliveries* parked)
    : context_{context},
      streams_{streams},
      sender_{std::move(sender)},
      name_{context.options().space + '/' + sender_},
      parked_{parked} {
  context.local().ensure(sent_tables(context.local().dialect()));
}

void Sent::keep(const Branch& branch, std::span<const Relayed> messages, std::int64_t now) const {
  std::vector<Values> rows;
  for (const auto& [key, message] : messages) {
    rows.push_back({name_, key.seq, key.id, message.topic, as_bytes(message.payload),
                    message.delay > Millis{0} ? now + message.delay.count() : 0,
                    as_bytes(message.key)});
  }
  branch.exec_many(context_.local().sql("INSERT INTO xatm_sent (sender, seq, id, topic, payload, "
                                        "due_ms, msg_key) VALUES (?, ?, ?, ?, ?, ?, ?)"),
                   rows);
}

void Sent::note(const Branch& branch, const std::string& id, const std::string& topic) const {
  branch.exec(
      context_.local().sql("INSERT INTO xatm_sent (sender, seq, id, topic) VALUES (?, 0, ?, ?)"),
      name_, id, topic);
}

Millis Sent::sweep() {
  const Deadline now = Clock::now();
  if (now < next_) {
    return std::chrono::ceil<Millis>(next_ - now);
  }
  // A failure starts it over, so that a full broker, which refuses what is resent, is still freed.
  const Stage stage = std::exchange(stage_, Stage::restore);
  switch (stage) {
    case Stage::restore:
      further_pages_ = 0;
      receipt_cursor_.clear();
      began_ = streams_.read(sender_);
      row_cursor_ = {began_.life, {}};
      restore_groups();
      stage_ = Stage::release;
      break;
    case Stage::release: stage_ = release_page() ? Stage::release : Stage::resend; break;
    case Stage::resend: stage_ = resend_page(row_cursor_) ? Stage::resend : Stage::vouch; break;
    case Stage::vouch:
      streams_.vouch(sender_, began_);
      // A large backlog is looked through less often.
      next_ =
          now + 5 * context_.options().poll + std::min(further_pages_ * Millis{20}, Millis{30'000});
      break;
  }
  further_pages_ += stage_ == stage ? 1 : 0;
  return {};
}

// Before anything is released in this life, or the first group to return would count as all.
void Sent::restore_groups() {
  const LocalTransactions& local = context_.local();
  std::vector<Queue> groups;
  context_.errand([&](const Branch& branch) {
    groups.clear();
    for (const Row& row : branch.query(
             local.sql("SELECT topic, name FROM xatm_sent_group WHERE sender = ?"), name_)) {
      groups.push_back({row[0].as<std::string>(), row[1].as<std::string>()});
    }
  });
  groups_ = {groups.begin(), groups.end()};
  for (const Queue& removed : streams_.restore(groups)) {
    context_.errand([&](const Branch& branch) {
      branch.exec(
          local.sql("DELETE FROM xatm_sent_group WHERE sender = ? AND topic = ? AND name = ?"),
          name_, removed.topic, removed.group);
    });
    groups_.erase(removed);
  }
}

bool Sent::release_page() {
  FinishedPage page = streams_.finished(sender_, began_.life, receipt_cursor_);
  std::erase_if(page.groups, [&](const Queue& queue) {  // only another program's has such a name
    return groups_.contains(queue) || queue.group.size() > longest_group_name ||
           printable(queue.group) != queue.group;
  });
  if (!page.keys.empty() || !page.groups.empty()) {
    // In one order, or two sweeps could deadlock.
    std::sort(page.groups.begin(), page.groups.end());
    std::sort(page.keys.begin(), page.keys.end());
    context_.errand([&](const Branch& branch) {
      for (const Queue& queue : page.groups) {
        std::ignore = insert_new(branch, "xatm_sent_group (sender, topic, name) VALUES (?, ?, ?)",
                                 {name_, queue.topic, queue.group});
      }
      erase(branch, page.keys);
    });
    groups_.insert(page.groups.begin(), page.groups.end());
  }
  // After a crash here the receipts are found finished again. The other order would resend.
  if (!page.keys.empty()) {
    streams_.forget(sender_, page.keys);
  }
  return !receipt_cursor_.empty();
}

void Sent::catch_up() {
  const Reading reading = streams_.read(sender_);
  if (reading.life != began_.life) {
    restore_groups();
  }
  for (Cursor cursor{reading.life, {reading.mark}}; resend_page(cursor);) {
  }
}

bool Sent::resend_page(Cursor& cursor) {
  // The era before the rows: if it lasts, none of them has lost its receipt by being released.
  const Reading reading = streams_.read(sender_);
  if (reading.life != cursor.life) {
    restore_groups();
    cursor = {reading.life, {}};
  }
  RowKey& after = cursor.after;
  std::vector<RowKey> keys;
  context_.errand([&](const Branch& branch) {
    insist_on_indexes(branch);
    const bool mysql = dialect_of(branch) == Dialect::mysql;
    const std::string sql = context_.local().sql(fmt::format(
        "SELECT seq, id FROM xatm_sent WHERE sender = ? AND {} ORDER BY seq, id LIMIT {}",
        mysql ? "(seq = ? AND id > ? OR seq > ?)" : "(seq, id) > (?, ?) AND seq >= ?",
        sent_page_rows));
    keys.clear();
    for (const Row& row : branch.query(sql, name_, after.seq, after.id, after.seq)) {
      keys.push_back({row[0].as<std::int64_t>(), row[1].as<std::string>()});
    }
  });
  const auto lost = streams_.missing(sender_, reading.era, keys);
  if (!lost || !resend(*lost, reading)) {
    return true;
  }
  if (!keys.empty()) {
    after = keys.back();
  }
  return keys.size() == sent_page_rows;
}

bool Sent::resend(std::span<const RowKey> keys, const Reading& reading) const {
  const LocalTransactions& local = context_.local();
  while (!keys.empty()) {
    std::vector<Relayed> messages;
    std::size_t seen = 0;
    context_.errand([&](const Branch& branch) {
      insist_on_indexes(branch);
      messages.clear();
      seen = 0;
      for (std::size_t bytes = 0; seen < keys.size() && bytes < resent_bytes; ++seen) {
        const RowKey& key = keys[seen];
        for (const Row& row : branch.query(
                 local.sql(fmt::format("SELECT topic, payload, due_ms, msg_key FROM xatm_sent {}",
                                       sent_by_key)),
                 name_, key.seq, key.id)) {
          const Bytes payload = row[1].as<std::optional<Bytes>>().value_or(Bytes{});
          const Millis left{std::max<std::int64_t>(row[2].as<std::int64_t>() - reading.time, 0)};
          bytes += payload.size();
          messages.push_back(
              {key,
               {row[0].as<std::string>(), std::string{as_text(payload)}, left, text_in(row[3])}});
        }
      }
      // InnoDB shows a commit a moment before it is on disk. A write makes our own commit flush it.
      if (!messages.empty()) {
        branch.exec(
            local.sql(fmt::format("UPDATE xatm_sent SET tries = tries + 1 {}", sent_by_key)), name_,
            messages.front().key.seq, messages.front().key.id);
      }
    });
    const bool lasted =
        parked_ != nullptr ? report_lost(messages, reading.era)
                           : streams_.publish(sender_, reading.era, 0, messages).era == reading.era;
    if (!lasted) {
      return false;
    }
    keys = keys.subspan(seen);
  }
  return true;
}

// One whose payload is in the log is left, since a ruling can still send it. The broker is asked
// again after the log, since a ruling takes the payload from the one to the other.
bool Sent::report_lost(std::span<const Relayed> messages, const std::string& era) const {
  std::vector<RowKey> without_copy;
  for (const auto& [key, message] : messages) {
    if (!parked_->has_copy(key.id)) {
      without_copy.push_back(key);
    }
  }
  const auto lost = streams_.missing(sender_, era, without_copy);
  if (!lost) {
    return false;
  }
  for (const auto& [key, message] : messages) {
    if (std::ranges::find(*lost, key) != lost->end()) {
      parked_->report(
          key.id,
          fmt::format("its transaction committed, and the broker lost it. Send it anew for each "
                      "group of topic '{}' that lacks its id in xatm_applied; then dismiss this",
                      message.topic));
    }
  }
  context_.errand([&](const Branch& branch) { erase(branch, *lost); });
  return true;
}

void Sent::erase(const Branch& branch, std::span<const RowKey> keys) const {
  std::vector<Values> rows;
  for (const RowKey& key : keys) {
    rows.push_back({name_, key.seq, key.id});
  }
  if (!rows.empty()) {
    insist_on_indexes(branch);
    branch.exec_many(context_.local().sql(fmt::format("DELETE FROM xatm_sent {}", sent_by_key)),
                     rows);
  }
}

}  // namespace xatm::detail
