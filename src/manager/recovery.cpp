#include "manager/recovery.hpp"

#include <algorithm>
#include <mutex>

#include "base/invariant.hpp"
#include "base/process.hpp"
#include "manager/presumption.hpp"
#include "resource/anchor.hpp"

namespace xatm::detail {
namespace {

FenceTargets targets_of(const Inspection& inspection) {
  std::vector<Xid> prepared;
  for (const Visit& visit : inspection.visits) {
    prepared.insert(prepared.end(), visit.sighting.branches.begin(), visit.sighting.branches.end());
  }
  return plan_fence(*inspection.state, inspection.owners, prepared);
}

void retire(Inspection& inspection, const RecoveryReport& report) {
  const Retirement retirement = plan_retirement(*inspection.state, inspection.owners, report.scans);
  if (retirement.empty() && report.new_incidents.empty()) {
    return;
  }
  inspection.log->write([&](Records& records) {
    for (const auto& [id, incident] : report.new_incidents) {
      tables::incidents.put(records, id, incident);
    }
    for (const TxId& id : retirement.decisions) {
      tables::decisions.erase(records, id);
    }
    for (const auto& [id, tombstone] : retirement.tombstones) {
      tables::decisions.put(records, id, tombstone);
    }
    for (const Epoch epoch : retirement.epochs) {
      // Unless its owner has come back meanwhile, as it can to a hosted log.
      if (const auto record = tables::epochs.get(records, epoch); record && record->closed_at) {
        tables::epochs.erase(records, epoch);
      }
    }
  });
  inspection.state = inspection.log->state();
}

/// The fence may have brought to light a branch that the inspection did not see.
void judge_late_branches(const Job& job, const Inspection& inspection, const Visit& visit) {
  Sighting orphans = visit.sighting;
  std::erase_if(orphans.branches,
                [&](const Xid& xid) { return !inspection.owners.is_orphan(xid.transaction); });
  auto late = judge_one({}, *inspection.state, orphans);
  if (!late.empty() && inspection.log->hosted() != nullptr) {
    late = judge_one({}, inspection.log->state(), orphans);  // its owner may have come back
  }
  if (!late.empty()) {
    throw explain(job, late);
  }
}

// A branch can leave the list before its commit is safe: PostgreSQL stops waiting for its standby
// when the fence ends the session. If that standby is promoted, the branch is prepared again, and
// with its decision retired it would be rolled back.
void make_scan_last(const Job& job, const Inspection& inspection, Visit& visit) {
  const auto& decisions = inspection.state->decisions;
  if (std::any_of(decisions.begin(), decisions.end(),
                  [&](const auto& entry) { return inspection.owners.is_orphan(entry.first); })) {
    AnchorTable{visit.driver(), *visit.connection, job.config().name}.flush();
  }
}

std::size_t count_orphans(const Inspection& inspection) {
  std::size_t count = 0;
  for (const Visit& visit : inspection.visits) {
    for (const Xid& xid : visit.sighting.branches) {
      count += inspection.owners.is_orphan(xid.transaction) ? 1 : 0;
    }
  }
  return count;
}

}  // namespace

void close_epochs(const Job& job, Inspection& inspection) {
  Log& log = *inspection.log;
  log.write([&](Records& records) {
    if (inspection.rescue) {
      records.verify();
      import_rescue(records, *inspection.rescue, LogStanding::original);
    }
    LogState state = log.state(records);
    if (state.header.outdated) {  // marked since the inspection
      throw outdated_log(*state.header.outdated);
    }
    for (auto& [epoch, record] : state.epochs) {
      if (inspection.owners.is_dead(epoch) && !record.closed_at) {
        record.closed_at = state.writes;
        tables::epochs.put(records, epoch, record);
      }
    }
    records.touch();
    inspection.state = std::move(state);
  });
  if (const auto imported = std::exchange(inspection.rescue, std::nullopt)) {
    remove_rescue(job, *imported);
  }
}

bool RecoveryReport::is_stuck() const {
  return yielded ||
         std::any_of(steps.begin(), steps.end(),
                     [](const StepReport& step) { return step.error.has_value(); }) ||
         std::any_of(scans.begin(), scans.end(),
                     [](const Scan& scan) { return !scan.lingering.empty(); });
}

bool needs_recovery(const Inspection& inspection) {
  const LogState& state = *inspection.state;
  const Owners& owners = inspection.owners;
  // A live Manager's finished decisions are merely waiting to be deleted by its next write.
  const auto is_leftover = [&](const auto& entry) {
    const bool own = owners.own && owners.own->epoch == entry.first.owner.epoch &&
                     entry.first.owner.log == owners.log;
    return owners.is_orphan(entry.first) && entry.second.stage == DecisionRecord::Stage::open &&
           (!own || entry.second.is_operators());
  };
  // Tombstones go once their server has restarted, which the inspection's own scans can show.
  std::vector<Scan> scans;
  for (const Visit& visit : inspection.visits) {
    if (visit.is_anchored()) {
      scans.push_back({visit.database(), visit.sighting.branches, {}, visit.boot});
    }
  }
  const auto expired = plan_retirement(state, owners, scans).decisions;
  const auto is_tombstone = [&](const TxId& id) {
    return state.decisions.at(id).stage == DecisionRecord::Stage::tombstone;
  };
  return inspection.rescue || count_orphans(inspection) > 0 ||
         std::any_of(expired.begin(), expired.end(), is_tombstone) ||
         std::any_of(state.decisions.begin(), state.decisions.end(), is_leftover) ||
         std::any_of(state.epochs.begin(), state.epochs.end(),
                     [&](const auto& entry) { return owners.is_dead(entry.first); });
}

RecoveryReport recover(Job& job, Inspection& inspection, const Progress& progress) {
  invariant(inspection.state && inspection.mismatches.empty());
  RecoveryReport report;
  if (!inspection.has_witness()) {
    return report;
  }
  // A Manager's own unfinished work never waits for long behind another recoverer.
  const auto lock = inspection.log->lock_recovery(
      inspection.owners.own ? Millis{100} : job.config().finish_timeout);
  if (!lock) {
    report.yielded = true;
    inspection.owners.last_epoch = Epoch{};  // so that nobody counts as dead
  }
  close_epochs(job, inspection);

  const LogState& state = *inspection.state;
  const Owners& owners = inspection.owners;
  const FenceTargets targets = targets_of(inspection);
  const std::size_t total = count_orphans(inspection);
  std::size_t done = 0;
  std::mutex mutex;
  in_parallel(inspection.visits.size(), [&](std::size_t index) {
    Visit& visit = inspection.visits[index];
    if (!visit.is_anchored()) {
      return;
    }
    std::vector<Step> withheld;
    const auto plan = [&](const Scan& scan) {
      judge_late_branches(job, inspection, visit);
      Confirmed confirmed =
          confirm_presumptions(*inspection.log, state, plan_steps(state, owners, scan));
      withheld.insert(withheld.end(), confirmed.withheld.begin(), confirmed.withheld.end());
      return std::move(confirmed.steps);
    };
    visit.attempt([&] {
      SiteReport site = finish_branches(visit, job, targets, owners, plan, [&] {
        const std::lock_guard counting{mutex};
        if (progress) {
          ++done;
          progress(done, std::max(done, total));
        }
      });
      for (const Step& step : withheld) {
        site.steps.push_back({visit.site->name(), step, may_yet_commit()});
      }
      make_scan_last(job, inspection, visit);
      auto incidents = contradictions(visit, state, owners);
      const std::lock_guard merging{mutex};
      std::move(site.steps.begin(), site.steps.end(), std::back_inserter(report.steps));
      report.scans.push_back(std::move(site.scan));
      report.new_incidents.merge(incidents);
    });
  });
  retire(inspection, report);
  return report;
}

void require_trust(const Job& job, const Inspection& inspection) {
  for (const Mismatch& mismatch : inspection.mismatches) {
    if (mismatch.kind == Mismatch::Kind::older_log && !inspection.state->header.outdated) {
      // If even this cannot be written, neither can the log catch up.
      static_cast<void>(inspection.log->try_write([&](Records& records) {
        LogHeader header = read_header(records);
        header.outdated = mismatch.expected;
        write_header(records, header);
      }));
      break;
    }
  }
  if (!inspection.mismatches.empty()) {
    throw explain(job, inspection.mismatches);
  }
}

}  // namespace xatm::detail
