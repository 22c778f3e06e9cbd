#include "recovery/finish_branches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "base/threads.hpp"
#include "recovery/own_ending.hpp"

namespace xatm::detail {
namespace {

constexpr std::size_t most_connections = 8;
constexpr std::size_t steps_per_connection = 16;
/// A session that takes longer to end, as a large rollback may, is left to the next pass.
constexpr Millis fence_patience{2000};

OwnEnding send_step(Connection& connection, const Step& step, const Scan* scan) {
  const bool commit = step.decision == Decision::commit;
  connection.send(commit ? Verb::commit_prepared : Verb::rollback_prepared, step.xid);
  const Answer answer = connection.receive();
  if (answer.ending == ResourceSession::Ending::as_told) {
    return {std::nullopt, std::nullopt, answer.error};
  }
  const TxId& id = step.xid.transaction;
  const bool has_label = scan != nullptr && scan->state->decisions.contains(id);
  return take_own_ending(scan != nullptr ? scan->log.get() : nullptr, connection, step,
                         answer.ending, has_label ? scan->state->decisions.at(id).label : "");
}

/// Sends each step, on several connections if there are many. One that fails holds up no other.
std::vector<OwnEnding> send_steps(Visit& visit, const std::vector<Step>& steps, const Scan* scan,
                                  const std::function<void()>& stepped) {
  std::vector<OwnEnding> endings(steps.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&](Connection& connection) {
    for (std::size_t index = 0; !connection.broken() && (index = next++) < steps.size();) {
      endings[index] = send_step(connection, steps[index], scan);
      if (stepped) {
        stepped();
      }
    }
  };
  const std::size_t lanes = std::min(most_connections, 1 + steps.size() / steps_per_connection);
  in_parallel(lanes, [&](std::size_t lane) {
    try {
      work(lane == 0 ? *visit.connection : *visit.pool->control());
    } catch (const Error&) {
      // The server has no connection to spare, and the other lanes take up the work.
    }
  });
  return endings;
}

Error why_left(const Visit& visit, const Listing& listing, const Xid& xid) {
  if (listing.lingering.contains(xid.session)) {
    return {Errc::lock_timeout,
            fmt::format("session {} on resource '{}' has not let go of the branch",
                        raw(xid.session), visit.pool->name()),
            "wait, or end that session as an administrator; then run `xatm recover`"};
  }
  return {Errc::statement, fmt::format("resource '{}' still lists the branch", visit.pool->name()),
          "run `xatm recover` again"};
}

}  // namespace

ResourceReport finish_branches(Visit& visit, const Job& job, const FenceTargets& targets,
                               const Owners& owners, const Scan* scan,
                               const std::function<std::vector<Step>(const Listing&)>& plan,
                               const std::function<void()>& stepped) {
  const std::string& name = job.config().name;
  ResourceReport report{{}, fence_and_list(visit, name, targets, owners, fence_patience)};
  Listing& listing = report.listing;
  const std::vector<Step> steps = plan(listing);
  const auto endings = send_steps(visit, steps, scan, stepped);

  // Steps held back by the fence are reported too.
  Listing held = listing;
  held.lingering.clear();
  std::erase_if(held.branches,
                [&](const Xid& xid) { return !listing.lingering.contains(xid.session); });
  if (!steps.empty()) {
    visit.list_prepared(name);
    listing.branches = visit.sighting.branches;
  }
  // No reply is believed by itself: a branch is finished when the server no longer lists it.
  const std::set<Xid> left(listing.branches.begin(), listing.branches.end());
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Xid& xid = steps[index].xid;
    const auto& [contradiction, incident, error] = endings[index];
    if (incident) {
      report.incidents[xid.transaction] = *incident;
    }
    // An owner that has come back may have committed it and deleted its row.
    const bool may_have_committed =
        error && steps[index].decision == Decision::rollback && owners.dead_can_return;
    if (left.contains(xid)) {
      report.steps.push_back(
          {visit.pool->name(), steps[index], error.value_or(why_left(visit, listing, xid))});
    } else if (contradiction && !incident) {
      report.steps.push_back({visit.pool->name(), steps[index], contradiction});
    } else if (!may_have_committed && !contradiction) {
      report.steps.push_back({visit.pool->name(), steps[index], std::nullopt});
    }
  }
  for (const Step& step : plan(held)) {
    report.steps.push_back({visit.pool->name(), step, why_left(visit, listing, step.xid)});
  }
  return report;
}

std::map<TxId, Incident> contradictions(Visit& visit, const LogState& log, const Owners& owners) {
  std::map<ServerXid, TxId> committed;
  std::set<ServerXid> numbers;
  for (const auto& [id, record] : log.decisions) {
    for (const BranchRecord& participant : record.participants) {
      if (participant.database == visit.database() && participant.server_xid != ServerXid{} &&
          record.decision == Decision::commit && owners.is_orphan(id) &&
          !log.incidents.contains(id)) {
        committed.emplace(participant.server_xid, id);
        numbers.insert(participant.server_xid);
      }
    }
  }
  std::map<TxId, Incident> found;
  if (!numbers.empty()) {
    for (const ServerXid number : visit.participant().rolled_back(*visit.connection, numbers)) {
      const TxId& id = committed.at(number);
      found[id] = {Incident::Kind::contradicted, log.decisions.at(id).label, wall_time(),
                   fmt::format("the decision was to commit, but its branch on resource '{}' was "
                               "rolled back from outside",
                               visit.pool->name())};
    }
  }
  return found;
}

}  // namespace xatm::detail
