#include "flex/messages/relay.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "flex/messages/tables.hpp"

namespace xatm::detail {
namespace {

constexpr std::size_t relay_batch_rows = 256;
constexpr std::size_t relay_batch_bytes = std::size_t{4} << 20U;

std::string_view outbox_by_key(const Branch& branch) {
  return dialect_of(branch) == Dialect::mysql ? "xatm_outbox FORCE INDEX (PRIMARY)" : "xatm_outbox";
}

}  // namespace

Relay::Relay(const MessageContext& context, std::string owner)
    : context_{context},
      owner_{std::move(owner)},
      outage_{context, "relay the outbox"},
      sent_{context, context.origin()},
      batch_rows_{relay_batch_rows},
      thread_{Millis{0}, [this] { return turn(); }} {}

Millis Relay::turn() {
  const Millis poll = context_.options().poll;
  if (const Deadline now = Clock::now(); now < not_before_) {  // commits do not cut a pause short
    return std::chrono::ceil<Millis>(not_before_ - now);
  }
  try {
    const Millis sweep_in = sent_.sweep();
    const bool more = move_batch();
    outage_.end();
    return more ? Millis{0} : std::min(poll, sweep_in);
  } catch (const std::exception& error) {
    const Millis pause = outage_.note(error);
    not_before_ = Clock::now() + pause;
    return pause;
  }
}

// Rows commit in any order, so the cursor proves nothing. It only saves walking over the remains of
// deleted rows during a backlog, and goes back to the start at its end and every five polls.
bool Relay::move_batch() {
  if (unsure_from_) {  // first, so that they keep their order
    sent_.resend_from(*unsure_from_);
    unsure_from_.reset();
  }
  const Deadline began = Clock::now();
  if (began >= next_rewind_) {
    cursor_ = 0;
    next_rewind_ = began + 5 * context_.options().poll;
  }
  // Rows stay in the outbox while the broker is away or full.
  const Reading before = context_.broker().publish(sent_.sender(), {}, {});
  Batch batch;
  context_.errand([&](const Branch& branch) {
    batch = read_batch(branch);
    if (!batch.messages.empty()) {
      const std::int64_t first = batch.messages.front().key.seq;
      unsure_from_ = std::min(first, unsure_from_.value_or(first));
      move_rows(branch, batch,
                before.time + std::chrono::ceil<Millis>(Clock::now() - began).count() + 1);
    }
  });
  if (batch.messages.empty()) {
    return std::exchange(cursor_, 0) != 0;
  }
  // After a crash here a sweep finds rows without receipts, and publishes them. A relay that only
  // stalls may hold rows that another has since published, deleted and had forgotten. That began a
  // new era, so the broker refuses them.
  if (context_.broker().publish(sent_.sender(), before.era, batch.messages).era != before.era) {
    return true;
  }
  unsure_from_.reset();
  const bool began_at_start = cursor_ == 0;
  cursor_ = batch.has_more ? batch.messages.back().key.seq : 0;
  if (batch.has_more) {  // large payloads are not to be read over and over
    batch_rows_ = std::min(relay_batch_rows, 2 * batch.messages.size());
  }
  return batch.has_more || !began_at_start;
}

Relay::Batch Relay::read_batch(const Branch& branch) const {
  insist_on_indexes(branch);
  Batch batch;
  std::size_t bytes = 0;
  branch.stream(context_.local().sql(fmt::format(
                    "SELECT seq, id, topic, payload, delay_ms FROM {} WHERE owner = ? AND seq >= ? "
                    "ORDER BY seq LIMIT ? FOR UPDATE SKIP LOCKED",
                    outbox_by_key(branch))),
                {owner_, cursor_, batch_rows_}, [&](const Row& row) {
                  if (bytes >= relay_batch_bytes) {
                    return;
                  }
                  flex::Message message{row[2].as<std::string>(),
                                        std::string{as_text(row[3].as<Bytes>())},
                                        Millis{row[4].as<std::int64_t>()}};
                  bytes += message.payload.size();
                  batch.messages.push_back(
                      {{row[0].as<std::int64_t>(), row[1].as<std::string>()}, std::move(message)});
                });
  batch.has_more = bytes >= relay_batch_bytes || batch.messages.size() == batch_rows_;
  return batch;
}

// InnoDB shows a commit a moment before it is on disk. These writes make our own commit flush all
// that we read, so that no crash of the server can take back a message that has been sent.
void Relay::move_rows(const Branch& branch, const Batch& batch, std::int64_t now) const {
  std::vector<Values> copies;
  std::vector<Values> keys;
  for (const auto& [key, message] : batch.messages) {
    const std::int64_t due = message.delay > Millis{0} ? now + message.delay.count() : 0;
    copies.push_back(
        {sent_.name(), key.seq, key.id, message.topic, as_bytes(message.payload), due});
    keys.push_back({owner_, key.seq, key.id});
  }
  const LocalTransactions& local = context_.local();
  branch.exec_many(local.sql("INSERT INTO xatm_sent (sender, seq, id, topic, payload, due_ms) "
                             "VALUES (?, ?, ?, ?, ?, ?)"),
                   copies);
  branch.exec_many(local.sql("DELETE FROM xatm_outbox WHERE owner = ? AND seq = ? AND id = ?"),
                   keys);
}

}  // namespace xatm::detail
