#include "transaction/once.hpp"

#include <algorithm>

#include "base/retry.hpp"

namespace xatm::detail {
namespace {

bool may_be_prepared(ResourcePool& pool, const TxId& id, DatabaseId database) {
  try {
    const auto listed = pool.participant().prepared(*pool.control());
    return std::any_of(listed.begin(), listed.end(), [&](const Listed& branch) {
      return branch.xid && branch.xid->transaction == id && branch.xid->database == database;
    });
  } catch (const Error&) {
    return true;
  }
}

/// A decision stays in the log for a while after it is finished, so the servers are asked too.
std::vector<std::string> pending_of(Coordinator& coordinator, const TxId& id) {
  RecordStore& log = coordinator.records();
  const auto record =
      log.read([&](const Records& records) { return tables::decisions.get(records, id); });
  std::vector<std::string> pending;
  if (!record || record->stage != DecisionRecord::Stage::open) {
    return pending;
  }
  const auto known =
      log.read([](const Records& records) { return tables::databases.all(records); });
  auto& pools = coordinator.job().pools();
  for (const BranchRecord& participant : record->participants) {
    const auto pool = std::find_if(pools.begin(), pools.end(), [&](const ResourcePool& one) {
      return one.database() == participant.database;
    });
    if (pool == pools.end()) {
      pending.push_back(known.at(participant.database).resource);
    } else if (may_be_prepared(*pool, id, participant.database)) {
      pending.push_back(pool->name());
    }
  }
  return pending;
}

/// Waits for committed transactions that others are finishing, and returns what is still pending.
std::map<TxId, std::vector<std::string>> await_others(Coordinator& coordinator,
                                                      const std::set<TxId>& ids) {
  std::map<TxId, std::vector<std::string>> pending;
  static_cast<void>(keep_trying(coordinator.config().finish_timeout, [&] {
    pending.clear();
    for (const TxId& id : ids) {
      if (auto resources = pending_of(coordinator, id); !resources.empty()) {
        pending.emplace(id, std::move(resources));
        if (!coordinator.membership().is_alive(id.owner.epoch)) {
          coordinator.recovery().wake();
        }
      }
    }
    return pending.empty();
  }));
  for (const TxId& id : ids) {
    const auto incident = coordinator.records().read(
        [&](const Records& records) { return tables::incidents.get(records, id); });
    if (incident && incident->kind == Incident::Kind::contradicted) {
      throw Mixed{mixed_error(incident->detail), to_string(id)};
    }
  }
  return pending;
}

}  // namespace

Error mixed_error(const std::string& detail) {
  return {Errc::escaped, detail,
          "put the data right by hand, then acknowledge it as `xatm status` shows"};
}

Receipt already_done(Coordinator& coordinator, const std::string& winner) {
  const auto id = parse_tx_id(winner);
  return {winner, id ? await_others(coordinator, {*id})[*id] : std::vector<std::string>{}, true};
}

std::uint64_t pending_items(Coordinator& coordinator, BatchId run) {
  coordinator.recovery().require_no_failover();
  const auto decisions = coordinator.recovery().log().state().decisions;
  std::set<TxId> chunks;
  for (const auto& [id, record] : decisions) {
    if (record.share && record.share->run == run) {
      chunks.insert(id);
    }
  }
  std::uint64_t items = 0;
  for (const auto& entry : await_others(coordinator, chunks)) {
    items += decisions.at(entry.first).share->items;
  }
  return items;
}

}  // namespace xatm::detail
