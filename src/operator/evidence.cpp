#include "operator/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manager/presumption.hpp"

namespace xatm::detail {
namespace {

bool is_log_of(const Inspection& inspection, const Owner& owner) {
  return inspection.state && inspection.state->header.id == owner.log;
}

/// A restored database can hold a branch whose decision was carried out and forgotten long ago.
bool is_on_doubtful_database(const Inspection& inspection, const std::vector<Sighted>& branches) {
  return std::any_of(branches.begin(), branches.end(), [&](const Sighted& sighted) {
    return std::any_of(
        inspection.mismatches.begin(), inspection.mismatches.end(),
        [&](const Mismatch& mismatch) { return mismatch.resource == sighted.visit->site->name(); });
  });
}

void inquire_about_orphans(Inspection& inspection) {
  Inquirer inquirer{*inspection.log->hosted()};
  for (const auto& entry : branches_by_transaction(inspection)) {
    const TxId& id = entry.first;
    if (!inspection.owners.is_orphan(id) || inspection.state->decisions.contains(id)) {
      continue;
    }
    const HostedLog::Inquiry inquiry = inquirer.ask(id);
    if (inquiry.fate == Fate::committed) {
      inspection.state->decisions.emplace(id, inquiry.record);
    } else if (inquiry.fate == Fate::undecided) {
      inspection.may_yet_commit.insert(id);
    }
  }
}

}  // namespace

std::map<TxId, std::vector<Sighted>> branches_by_transaction(Inspection& inspection) {
  std::map<TxId, std::vector<Sighted>> found;
  for (Visit& visit : inspection.visits) {
    const std::set<Xid> ours(visit.sighting.branches.begin(), visit.sighting.branches.end());
    for (const Listed& branch : visit.listed) {
      if (!visit.error && branch.xid && ours.contains(*branch.xid)) {
        found[branch.xid->transaction].push_back({&visit, &branch});
      }
    }
  }
  return found;
}

Ruling rule_on(const Inspection& inspection, const TxId& id, const std::vector<Sighted>& branches) {
  using Basis = Ruling::Basis;
  std::optional<Decision> resolved;
  if (inspection.rescue && inspection.rescue->decisions.contains(id)) {
    resolved = inspection.rescue->decisions.at(id).decision;
  }
  if (inspection.state && inspection.state->decisions.contains(id)) {
    const DecisionRecord& record = inspection.state->decisions.at(id);
    return {record.is_operators() ? Basis::resolved : Basis::logged, record.decision};
  }
  if (resolved) {
    return {Basis::resolved, resolved};
  }
  if (!is_log_of(inspection, id.owner) || inspection.distrusts_log() ||
      is_on_doubtful_database(inspection, branches)) {
    return {Basis::unproved, std::nullopt};
  }
  const auto presumed = inspection.may_yet_commit.contains(id)
                            ? std::nullopt
                            : verdict(*inspection.state, inspection.owners, id);
  return {presumed ? Basis::presumed : Basis::open, presumed};
}

bool may_be_forgotten(const Inspection& inspection, const std::vector<Sighted>& branches) {
  return !branches.empty() &&
         std::all_of(branches.begin(), branches.end(), [&](const Sighted& sighted) {
           return inspection.has_failover(sighted.visit->site->name());
         });
}

void reread_decisions(Inspection& inspection) {
  if (!inspection.state) {
    return;
  }
  inspection.log->write([&](Records& records) {
    for (auto& [id, record] : tables::decisions.all(records)) {
      inspection.state->decisions[id] = std::move(record);
    }
  });
  if (inspection.log->hosted() != nullptr && !inspection.distrusts_log()) {
    inquire_about_orphans(inspection);
  }
}

std::vector<std::string> sessions_of(Inspection& inspection, const std::optional<Owner>& owner) {
  std::vector<std::string> found;
  for (Visit& visit : inspection.visits) {
    if (visit.sighting.anchor || !visit.sighting.branches.empty()) {
      visit.attempt([&] {
        for (const SessionId session :
             visit.driver().sessions(*visit.connection, visit.database(), owner)) {
          found.push_back(fmt::format("session {} on '{}'", raw(session), visit.site->name()));
        }
      });
    }
  }
  return found;
}

Liveness liveness_of(Inspection& inspection, const Owner& owner) {
  if (is_log_of(inspection, owner)) {
    if (inspection.owners.alive.contains(owner.epoch)) {
      return Liveness::alive;
    }
    if (!inspection.distrusts_log()) {
      return inspection.owners.is_dead(owner.epoch) ? Liveness::dead : Liveness::alive;
    }
  }
  return sessions_of(inspection, owner).empty() ? Liveness::unknown : Liveness::connected;
}

}  // namespace xatm::detail
