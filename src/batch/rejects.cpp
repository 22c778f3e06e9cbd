#include "batch/rejects.hpp"

#include <map>

#include "log/value_codec.hpp"

namespace xatm::detail {

// Under the write lock, and flushed: once an item is fed back, its closing may not be lost.
std::vector<Reject> rejects_in(Coordinator& coordinator, const std::string& run) {
  std::vector<Reject> rejects;
  coordinator.records().write([&](Records& records) {
    const auto known = tables::batches.get(records, run);
    if (!known) {
      return;
    }
    const RunRecords stored{RunRecords::Kind::rejects, known->id};
    for (const auto& entry : stored.all(records)) {
      const auto record = decode<RejectRecord>(entry.bytes);
      rejects.push_back(
          {stored.key(entry.number), {record.number, decode_values(record.item), record.cause}});
    }
    if (!rejects.empty()) {
      records.rely_on();
    }
  });
  return rejects;
}

std::optional<FedBack> feed_back(Coordinator& coordinator, const std::set<std::string>& ids,
                                 const std::string& run, Feeding feeding) {
  std::optional<FedBack> taken;
  coordinator.records().write([&](Records& records) {
    std::map<std::string, RejectRecord> free;
    for (const std::string& id : ids) {
      const auto bytes =
          RunRecords::is_key(RunRecords::Kind::rejects, id) ? records.get(id) : std::nullopt;
      if (!bytes) {
        continue;
      }
      const auto& record = free[id] = decode<RejectRecord>(*bytes);
      if (record.fed_to != run && tables::batches.get(records, record.fed_to)) {
        taken = FedBack{id, record.fed_to};
        return;
      }
    }
    for (auto& [id, record] : free) {
      if (feeding == Feeding::record) {
        record.fed_to = run;
        records.put(id, encode(record));
      }
    }
  });
  return taken;
}

}  // namespace xatm::detail
