#include "manager/failover.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/process.hpp"
#include "log/hosted/hosted_log.hpp"
#include "resource/replication.hpp"

namespace xatm::detail {
namespace {

std::optional<Decision> own_outcome(const Inspection& inspection, const TxId& id) {
  if (inspection.owners.knows_committed(id)) {
    return Decision::commit;
  }
  // An unanswered decision can still land, unless it went to the primary that has been replaced.
  HostedLog* hosted = inspection.log->hosted();
  if (hosted != nullptr && !inspection.distrusts_log() &&
      hosted->fate_of(id).fate != Fate::aborted) {
    return std::nullopt;
  }
  return Decision::rollback;
}

}  // namespace

bool may_have_failed_over(Job& job, const Log& log) {
  const auto primaries =
      log.read([](const Records& records) { return tables::primaries.all(records); });
  return std::any_of(job.sites().begin(), job.sites().end(), [&](Site& site) {
    if (site.config().lossless_failover) {
      return false;
    }
    try {
      const ServerIdentity server = read_server_identity(site.driver(), *site.control());
      const auto database = site.database();
      const auto known = database ? primaries.find(*database) : primaries.end();
      return known == primaries.end() || known->second.server != server;
    } catch (const Error&) {
      return false;  // nothing has taken its place yet
    }
  });
}

void record_own_outcomes(const Job& job, const Inspection& inspection, InFlight& in_flight) {
  const Owners& owners = inspection.owners;
  const Owner self{job.config().name, owners.log, owners.own.value().epoch};
  std::set<TxId> undecided;
  for (const Visit& visit : inspection.visits) {
    for (const Xid& xid : visit.sighting.branches) {
      const TxId& id = xid.transaction;
      // A failover can also bring back a branch that was finished, and whose outcome is forgotten.
      if (id.owner == self && owners.is_orphan(id) && !inspection.state->decisions.contains(id) &&
          !in_flight.await(id.sequence, Millis{0}).empty()) {
        undecided.insert(id);
      }
    }
  }
  for (const TxId& id : undecided) {
    if (const auto outcome = own_outcome(inspection, id)) {
      write_rescue(job, id, *outcome,
                   {wall_time(), fmt::format("process {} on {}", ::getpid(), host_name()),
                    "resolve", to_string(id),
                    *outcome == Decision::commit ? "commit, as its owner knows"
                                                 : "roll back, as its owner knows",
                    "a failover"});
    }
  }
}

}  // namespace xatm::detail
