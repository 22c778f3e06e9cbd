#include "flex/messages/mover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "flex/messages/tables.hpp"

namespace xatm::detail {
namespace {

constexpr std::size_t most_listed_rows = 8192;

}  // namespace

Mover::Mover(const MessageContext& context, std::string owner)
    : context_{context},
      owner_{std::move(owner)},
      table_{context.local().dialect() == Dialect::mysql ? "xatm_outbox FORCE INDEX (PRIMARY)"
                                                         : "xatm_outbox"} {
  const LocalTransactions& local = context.local();
  require_skip_locked(local);
  local.ensure(outbox_tables(local.dialect()));
  local.ensure(sent_tables(local.dialect()));
  context.errand([&](const Branch& branch) {
    // An insert alone would wait for a relay that has the turn.
    if (branch.query(local.sql("SELECT 1 FROM xatm_relay WHERE owner = ?"), owner_).empty()) {
      std::ignore = insert_new(branch, "xatm_relay VALUES (?, ?, 0)", {owner_, new_message_id()});
    }
  });
}

std::string_view Mover::clock() const {
  return context_.local().dialect() == Dialect::mysql
             ? "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))"
             : "(extract(epoch FROM statement_timestamp()) * 1000000)::bigint";
}

std::optional<Mover::Turn> Mover::take_turn(const Branch& branch) const {
  for (const Row& row : branch.query(
           context_.local().sql(fmt::format("SELECT id, seq, GREATEST(seq, {}) FROM xatm_relay "
                                            "WHERE owner = ? FOR UPDATE SKIP LOCKED",
                                            clock())),
           owner_)) {
    const auto [outbox, last, now] = row.as<std::string, std::int64_t, std::int64_t>();
    return Turn{outbox, last, now};
  }
  return std::nullopt;
}

Millis Mover::pause_for_turn() const { return std::min(context_.options().poll, Millis{20}); }

Millis Mover::move(Batch& batch, const std::function<void(const Branch&)>& keep) {
  const bool is_fresh = listed_.empty();
  std::size_t count = 0;
  bool is_in_order = true;
  bool had_turn = false;
  bool is_whole = true;
  context_.errand([&](const Branch& branch) {
    insist_on_indexes(branch);
    batch = {};
    if (listed_.empty()) {
      is_in_order = list(branch);
    }
    count = std::min(listed_.size(), rows_);
    const auto turn = count > 0 ? take_turn(branch) : std::nullopt;
    had_turn = turn.has_value();
    if (turn) {
      batch.turn = *turn;
      is_whole = read(branch, count, batch.messages);
    }
    if (!batch.messages.empty()) {
      renumber(branch, batch);
      keep(branch);
    }
  });
  if (!had_turn) {
    return count > 0 || !is_in_order ? pause_for_turn() : context_.options().poll;
  }
  if (batch.messages.empty()) {  // another relay has been through them
    listed_.clear();
    return {};
  }
  // Large payloads are not to be read over and over.
  rows_ = is_whole ? std::min(batch_rows, 2 * rows_) : batch.messages.size();
  if (is_whole) {
    listed_.erase(listed_.begin(), listed_.begin() + static_cast<std::ptrdiff_t>(count));
  } else {
    listed_.clear();
  }
  return is_fresh && is_whole && listed_.empty() ? context_.options().poll : Millis{0};
}

bool Mover::list(const Branch& branch) {
  const LocalTransactions& local = context_.local();
  const Result rows = branch.query(
      local.sql(fmt::format("SELECT seq, id, {} FROM {} WHERE owner = ? ORDER BY seq LIMIT ?",
                            restore_check(local.dialect(), owner_, checked_system_), table_)),
      owner_, rows_ * (most_listed_rows / batch_rows));
  if (!rows.empty() && rows[0][2].as<bool>()) {
    // They are listed once this has committed, since the list would outlast a rollback.
    if (take_turn(branch)) {
      put_restored_rows_first(branch, owner_);
    }
    return false;
  }
  for (const Row& row : rows) {
    listed_.push_back({row[0].as<std::int64_t>(), row[1].as<std::string>()});
    checked_system_ = row[3].as<std::int64_t>();
  }
  return true;
}

bool Mover::read(const Branch& branch, std::size_t count, std::vector<Relayed>& messages) const {
  const std::set<RowKey> wanted(listed_.begin(),
                                listed_.begin() + static_cast<std::ptrdiff_t>(count));
  std::size_t bytes = 0;
  branch.stream(context_.local().sql(
                    fmt::format("SELECT seq, id, topic, payload, delay_ms, msg_key FROM {} WHERE "
                                "owner = ? AND seq BETWEEN ? AND ? ORDER BY seq",
                                table_)),
                {owner_, wanted.begin()->seq, wanted.rbegin()->seq}, [&](const Row& row) {
                  RowKey key{row[0].as<std::int64_t>(), row[1].as<std::string>()};
                  if (bytes < batch_bytes && wanted.contains(key)) {
                    messages.push_back({std::move(key),
                                        {row[2].as<std::string>(), text_in(row[3]),
                                         Millis{row[4].as<std::int64_t>()}, text_in(row[5])}});
                    bytes += messages.back().message.payload.size();
                  }
                });
  return bytes < batch_bytes;
}

// InnoDB shows a commit a moment before it is on disk. These writes make our own commit flush all
// that we read, so that no crash of the server can take back a message that has been sent.
void Mover::renumber(const Branch& branch, Batch& batch) const {
  std::vector<Values> keys;
  std::int64_t seq = batch.turn.now;
  for (auto& [key, message] : batch.messages) {
    keys.push_back({owner_, std::exchange(key.seq, ++seq), key.id});
  }
  const LocalTransactions& local = context_.local();
  branch.exec(local.sql("UPDATE xatm_relay SET seq = ? WHERE owner = ?"), seq, owner_);
  branch.exec_many(local.sql("DELETE FROM xatm_outbox WHERE owner = ? AND seq = ? AND id = ?"),
                   keys);
}

}  // namespace xatm::detail
