// Gathers evidence for the shipped judge and planner, and does as they say. It plays the part of
// src/recovery/scan.cpp, fence.cpp and recovery.cpp.

#include <algorithm>

#include "protocol/identity.hpp"
#include "simulator/world.hpp"

namespace xatm::simulator {

class Pass {
 public:
  Pass(World& world, Process& process)
      : world_{world}, story_{world.story}, process_{process}, threads_{process.threads} {}

  Steps run() {
    const bool trusted = co_await scan_job();
    if (!trusted) {
      co_return false;
    }
    co_await threads_.step();
    if (world_.recovery_lock == nullptr) {
      world_.recovery_lock = &process_;
    } else {
      story_.see(Sight::recovery_yielded);
      owners_.last_epoch = Epoch{};
    }
    const bool closed = close_epochs();
    for (Server& server : world_.servers) {
      if (closed && sightings_[raw(server.id())].anchor) {
        co_await finish_branches(server);
      }
    }
    co_await threads_.step();
    if (closed && retire() && owners_.own) {
      process_.in_flight.settle(*owners_.own, listings_);
    }
    world_.recovery_lock = world_.recovery_lock == &process_ ? nullptr : world_.recovery_lock;
    co_return closed;
  }

 private:
  Steps scan_job() {
    if (process_.owner) {
      owners_.own = process_.in_flight.snapshot(process_.owner->epoch);
    }
    co_await threads_.step();
    if (!world_.reaches_log()) {
      co_return false;
    }
    const Snapshot before = world_.log.read();
    if (before) {
      owners_.log = before->state.header.id;
      owners_.last_epoch = before->state.header.last_epoch;
      for (const auto& entry : before->state.epochs) {
        co_await threads_.step();
        if (world_.is_alive(entry.first)) {
          owners_.alive.insert(entry.first);
        }
      }
    }
    for (const Server& server : world_.servers) {
      co_await threads_.step();
      boots_.push_back(server.boot());
      Sighting& sighting = sightings_.emplace_back();
      const Anchor anchor = server.anchor;
      const bool was_up = server.is_up();
      co_await threads_.step();
      if (was_up && still_reaches(server)) {
        sighting = {{}, Sighting::Contact::reached, anchor, server.prepared()};
      }
    }
    co_await threads_.step();
    co_return world_.reaches_log() && trusts(before, world_.log.read());
  }

  /// A pass has one connection to each server, which does not outlive a restart.
  bool still_reaches(const Server& server) {
    return world_.reaches(server) && server.boot() == boots_[raw(server.id())];
  }

  bool trusts(const Snapshot& before, const Snapshot& after) {
    auto mismatches = judge(
        job_name, {before ? &before->state : nullptr, after ? &after->state : nullptr}, sightings_);
    if (const auto lost = before ? judge_own(before->state, owners_, sightings_) : std::nullopt) {
      mismatches.push_back(*lost);
    }
    if (!mismatches.empty()) {
      refuse(mismatches.front());
    }
    return mismatches.empty() && std::ranges::any_of(sightings_, [](const Sighting& one) {
             return one.anchor.has_value();
           });
  }

  void refuse(const Mismatch& mismatch) {
    if (!world_.log.is_wrong()) {
      throw BrokenPromise{fmt::format("the right log is refused: expected {}, but found {}",
                                      mismatch.expected, mismatch.found)};
    }
    story_.see(world_.log.read() ? Sight::older_log_refused : Sight::lost_log_refused);
  }

  bool close_epochs() {
    const LogResult result = world_.write_log(process_, [this](Contents& contents) {
      for (auto& [epoch, record] : contents.state.epochs) {
        if (owners_.is_dead(epoch) && !record.closed_at) {
          story_.tell("process {} closes epoch {}", process_.pid, raw(epoch));
          record.closed_at = contents.state.writes;
        }
      }
      state_ = contents.state;
      return true;
    });
    std::vector<Xid> prepared;
    for (const Sighting& sighting : sightings_) {
      prepared.insert(prepared.end(), sighting.branches.begin(), sighting.branches.end());
    }
    targets_ = plan_fence(state_, owners_, prepared);
    return result == LogResult::durable;
  }

  std::set<SessionId> sessions_to_end(const Server& server) {
    std::set<SessionId> sessions;
    if (targets_.self) {
      sessions = server.sessions_of(*targets_.self);
      std::erase_if(process_.discarded, [&](const auto& one) {
        return one.first == server.id() && !sessions.contains(one.second);
      });
      std::erase_if(sessions, [&](SessionId session) {
        return !process_.discarded.contains({server.id(), session});
      });
    }
    for (const Owner& owner : targets_.dead) {
      sessions.merge(server.sessions_of(owner));
    }
    return sessions;
  }

  Steps fence_and_list(Server& server, Listing& listing) {
    for (int tries = 0; tries == 0 || (tries < 5 && !listing.lingering.empty()); ++tries) {
      co_await threads_.step();
      if (!still_reaches(server)) {
        co_return false;
      }
      listing.lingering = sessions_to_end(server);
      for (const SessionId session : listing.lingering) {
        if (!story_.strikes(Fault::kill_denied)) {
          server.end_session(session);
        }
      }
    }
    co_await threads_.step();
    listing.branches = server.prepared();
    for (const Xid& xid : listing.branches) {
      if (owners_.is_orphan(xid.transaction) && server.seems_attached(xid)) {
        listing.lingering.insert(xid.session);
      }
    }
    if (!listing.lingering.empty()) {
      story_.see(Sight::session_lingered);
    }
    co_return still_reaches(server);
  }

  /// With a hosted log, a presumed abort is put to the commit point first.
  std::optional<Decision> confirm(const Step& step) {
    const TxId& id = step.xid.transaction;
    if (world_.kind == LogKind::local || state_.decisions.contains(id)) {
      return step.decision;
    }
    if (!world_.reaches_log()) {
      return std::nullopt;
    }
    const Fate fate = world_.commit_point().fate_of(id);
    story_.tell("process {} asks after {}: {}", process_.pid, name(id), name(fate));
    if (fate != Fate::aborted) {
      story_.see(fate == Fate::committed ? Sight::probe_found_commit : Sight::probe_had_to_wait);
    }
    return decision_by(fate, Decision::commit);
  }

  Steps carry_out(Server& server, const Step& step) {
    co_await threads_.step();
    const auto decision = confirm(step);
    co_await threads_.step();
    if (!decision || !still_reaches(server)) {
      co_return false;
    }
    const bool commit = decision == Decision::commit;
    story_.tell("process {} recovers {}", process_.pid, name(step.xid.transaction));
    story_.see(commit ? Sight::recovery_committed : Sight::recovery_rolled_back);
    const SessionId session = world_.connect(process_, server, std::nullopt);
    const auto call = world_.send(
        process_, session, commit ? Verb::commit_prepared : Verb::rollback_prepared, step.xid);
    co_await threads_.until(call->reply);
    world_.hang_up(process_, server, session);
    co_return true;
  }

  Steps finish_branches(Server& server) {
    Listing listing;
    listing.database = server.id();
    listing.boot = boots_[raw(server.id())];
    const bool scanned = co_await fence_and_list(server, listing);
    if (!scanned) {
      co_return false;
    }
    const std::vector<Step> steps = plan_steps(state_, owners_, listing);
    for (const Step& step : steps) {
      co_await carry_out(server, step);
    }
    co_await threads_.step();
    if (!steps.empty()) {
      listing.branches = server.prepared();
    }
    if (still_reaches(server)) {
      listings_.push_back(listing);
    }
    co_return true;
  }

  bool retire() {
    const Retirement retirement = plan_retirement(state_, owners_, listings_);
    const auto apply = [&](Contents& contents) {
      LogState& state = contents.state;
      for (const TxId& id : retirement.decisions) {
        story_.tell("process {} deletes the decision of {}", process_.pid, name(id));
        state.decisions.erase(id);
      }
      for (const auto& [id, tombstone] : retirement.tombstones) {
        story_.see(Sight::tombstone_written);
        state.decisions[id] = tombstone;
      }
      for (const Epoch epoch : retirement.epochs) {
        if (const auto found = state.epochs.find(epoch);
            found != state.epochs.end() && found->second.closed_at) {
          state.epochs.erase(found);
        }
      }
      return true;
    };
    return retirement.empty() || world_.write_log(process_, apply) == LogResult::durable;
  }

  World& world_;
  Story& story_;
  Process& process_;
  Threads& threads_;
  Owners owners_;
  std::vector<Sighting> sightings_;
  std::vector<std::optional<BootId>> boots_;
  LogState state_;
  FenceTargets targets_;
  std::vector<Listing> listings_;
};

Steps recover(World& world, Process& process) {
  Pass pass{world, process};
  co_return co_await pass.run();
}

}  // namespace xatm::simulator
