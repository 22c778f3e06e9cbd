#include "log/sql/sql_log.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "log/sql/session_lock.hpp"
#include "log/sql/table_wait_board.hpp"

namespace xatm::detail {
namespace {

// Far more than a job uses between two writes of its anchors.
constexpr std::uint64_t epochs_skipped = 1000;
constexpr std::uint64_t writes_skipped = 1'000'000'000;

std::string full_name_on(LogConnections& point) {
  std::string name;
  point.use("SELECT 1", [&](Connection& connection, const Result& /*rows*/) {
    name = point.sql().full_name(connection);
  });
  return name;
}

}  // namespace

std::unique_ptr<Log> SqlLog::open(const LogSettings& settings) {
  const auto store = std::make_shared<SqlStore>(settings);
  return store->exists() ? std::make_unique<SqlLog>(store, settings) : nullptr;
}

SqlLog::SqlLog(const std::shared_ptr<SqlStore>& store, const LogSettings& settings)
    : Log{store, settings},
      store_{store},
      table_{store->point().sql(), settings.space, full_name_on(store->point())} {}

void SqlLog::enter(Connection& last_resource, const TxId& id, const DecisionRecord& record,
                   const std::optional<Claim>& claim) const {
  SqlRecords records{table_, last_resource};
  if (const auto* chunk = claim ? std::get_if<ItemsClaim>(&*claim) : nullptr) {
    // The run's row lock stands in for the write lock, and is held until the decision.
    last_resource.ask(table_.select("=", tables::batches.spell(chunk->run)) + " FOR UPDATE");
    if (find_holder(records, *claim)) {
      throw Error{Errc::serialization, "another copy of the job got to these items first",
                  "run the batch again"};
    }
    stake(records, *claim, id);
    records.send_edits();
  } else if (claim) {
    stake(records, *claim, id);  // the primary key finds a holder, whatever the snapshot shows
  }
  tables::decisions.put(records, id, record);
  Values values;
  for (const auto& [key, bytes] : records.take_edits()) {
    values.emplace_back(to_hex(key));
    values.emplace_back(to_hex(bytes.value()));
  }
  try {
    last_resource.order(table_.insert_bound(values.size() / 2), values);
  } catch (const Error& error) {
    if (!claim || store_->point().driver().classify(error) != Driver::Fault::already_exists) {
      throw;
    }
    throw Error{Errc::serialization, "another transaction committed this once key first",
                "run it again, to be told which", error.server_code()};
  }
}

// Not by UPDATE, which reads, and so would make SERIALIZABLE transactions conflict over this table.
void SqlLog::amend(Connection& last_resource, const TxId& id, const DecisionRecord& record) const {
  last_resource.order(table_.replace_bound(),
                      Values{to_hex(tables::decisions.spell(id)), to_hex(encode(record))});
}

SqlLog::Inquiry SqlLog::fate_of(const TxId& id) {
  Inquiry inquiry{store_->try_insert(tables::decisions.spell(id))};
  if (inquiry.fate == Fate::committed) {
    write([&](Records& records) {
      const auto record = tables::decisions.get(records, id);
      inquiry = record ? Inquiry{Fate::committed, *record} : Inquiry{};
      rely_on(records);
    });
  }
  return inquiry;
}

bool SqlLog::has_counted_as_alive(Epoch owner, WriteCount since) const {
  const auto record =
      read([&](const Records& records) { return tables::epochs.get(records, owner); });
  return counted_as_alive(record, since);
}

// Running processes hold epochs and counts from the lost writes. Both jump past those, so that no
// XID is used twice, no process takes the log for an older one, and the old primary's copy is one.
void SqlLog::write_past_loss(const Mark& seen, const Change& change) {
  const WriteCount floor{raw(seen.writes) + writes_skipped};
  const WriteResult written = store_->write_above(floor, [&](Records& records) {
    LogHeader header = read_header(records);
    header.last_epoch = static_cast<Epoch>(std::min<std::uint64_t>(
        raw(std::max(header.last_epoch, seen.epoch)) + epochs_skipped, raw(last_possible_epoch)));
    header.outdated.reset();
    write_header(records, header);
    change(records);
  });
  if (written.error) {
    throw Error{*written.error};
  }
}

Log::Lease SqlLog::open_epoch() {
  store_->point().rehearse();
  Lease lease = Log::open_epoch();
  store_->keep_open(lease.owner.epoch, this_process());
  return lease;
}

WriteResult SqlLog::end_epoch(Epoch epoch) {
  store_->stop_keeping(epoch);
  return Log::end_epoch(epoch);
}

bool SqlLog::is_alive(Epoch epoch) const {
  LogConnections& point = store_->point();
  return point.ask("SELECT " + point.sql().is_locked(table_.lock(raw(epoch))))[0][0].as<bool>();
}

std::unique_ptr<WaitBoard> SqlLog::open_wait_board(Epoch own) {
  return std::make_unique<TableWaitBoard>(*this, own);
}

std::unique_ptr<LifeLock> SqlLog::new_lock() const {
  return std::make_unique<SessionLock>(store_, table_);
}

}  // namespace xatm::detail
