#include "admin/intervention.hpp"

namespace xatm::detail {

void record_action(const Job& job, const Scan& scan, const AuditEntry& entry) {
  require_trust(job, scan);
  require_vouched_for(scan);
  if (!scan.state) {
    throw Refused{"the job has never run, so it has no audit trail; nothing was changed",
                  "check that --config names the right job"};
  }
  scan.log->write([&](Records& records) { put_audit(records, entry); });
}

TxId acknowledge(Job& job, std::string_view typed_id, const Operator& person) {
  const Scan scan = scan_job(job);
  require_trust(job, scan);
  std::set<TxId> known;
  if (scan.state) {
    for (const auto& entry : scan.state->incidents) {
      known.insert(entry.first);
    }
  }
  TxId id = pick_id(typed_id, known);
  require_vouched_for(scan);
  person.inform(
      {to_string(id) + " comes off the status. No data is changed, so put that right first.",
       scan.state->incidents.at(id).detail});
  scan.log->write([&](Records& records) {
    tables::incidents.erase(records, id);
    if (auto decision = tables::decisions.get(records, id)) {
      for (BranchRecord& participant : decision->participants) {
        participant.server_xid = {};  // or recovery would find the same contradiction again
      }
      tables::decisions.put(records, id, *decision);
    }
    put_audit(records,
              person.entry("acknowledge", to_string(id), scan.state->incidents.at(id).detail));
  });
  return id;
}

std::vector<AuditEntry> audit_trail(const Job& job) {
  auto entries = read_heuristic_log(job).value_or(HeuristicLog{}).audit;
  if (const auto log = job.log().open()) {
    entries.merge(log->read([](const Records& records) { return tables::audit.all(records); }));
  }
  std::vector<AuditEntry> trail;
  trail.reserve(entries.size());
  for (auto& entry : entries) {
    trail.push_back(std::move(entry.second));
  }
  return trail;
}

}  // namespace xatm::detail
