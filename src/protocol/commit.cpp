#include "protocol/commit.hpp"

#include <algorithm>

#include "base/invariant.hpp"

namespace xatm::detail {

bool needs_decision(std::span<const BranchTraits> branches, Payload payload) {
  const auto writes = [](const BranchTraits& branch) { return branch.role != Role::reader; };
  return payload == Payload::attached || std::ranges::count_if(branches, writes) > 1;
}

CommitProtocol::CommitProtocol(std::span<const BranchTraits> branches, Payload payload,
                               CommitManner manner)
    : two_phase_{needs_decision(branches, payload)}, payload_{payload}, manner_{manner} {
  invariant(std::ranges::count(branches, Role::last_resource, &BranchTraits::role) <=
            (two_phase_ ? 1 : 0));
  branches_.reserve(branches.size());
  for (const BranchTraits& branch : branches) {
    branches_.push_back({branch.role, branch.reads});
  }
}

Action CommitProtocol::commit() {
  invariant(phase_ == Phase::working);
  if (!two_phase_) {
    return call_votes();
  }
  // A last resource's row goes in before anything prepares. Whoever finds a prepared branch and can
  // insert that row itself then knows that ours has been rolled back, and is not still to come.
  phase_ = Phase::opening;
  return OpenDecision{};
}

Action CommitProtocol::on_opened(Reply reply) {
  invariant(phase_ == Phase::opening);
  return reply == Reply::done ? call_first_votes() : abort();
}

// A serializable transaction takes its place in the order between the two rounds. By then it is
// prepared wherever others read snapshots, so none can overlook its writes and commit after it. The
// second round shows that its own reads were still protected: nothing lets go of them sooner.
Action CommitProtocol::call_first_votes() {
  std::vector<Order> orders;
  for (std::size_t index = 0; index < branches_.size(); ++index) {
    const Branch& branch = branches_[index];
    if (branch.role == Role::writer && branch.reads == BranchTraits::Reads::witnessed) {
      orders.push_back({index, Verb::prepare});
    }
  }
  return orders.empty() ? call_votes() : send(Phase::voting_first, std::move(orders));
}

Action CommitProtocol::call_votes() {
  // Readers end here, after all work and before anything commits. One that fails to end may have
  // lost its locks early, so it votes like any other branch.
  std::vector<Order> orders;
  for (std::size_t index = 0; index < branches_.size(); ++index) {
    if (branches_[index].role == Role::reader) {
      orders.push_back({index, Verb::commit_one_phase});
    } else if (branches_[index].state == State::prepared) {
      orders.push_back({index, Verb::confirm});
    } else if (two_phase_ && branches_[index].role == Role::writer) {
      orders.push_back({index, Verb::prepare});
    }
  }
  return orders.empty() ? after_votes() : send(Phase::voting, std::move(orders));
}

Action CommitProtocol::rollback() {
  invariant(phase_ == Phase::working);
  return abort();
}

void CommitProtocol::note(std::span<const Reply> replies) {
  invariant(!sent_.empty() && replies.size() == sent_.size());
  for (std::size_t index = 0; index < replies.size(); ++index) {
    State& state = branches_[sent_[index].branch].state;
    const Reply reply = replies[index];
    switch (sent_[index].verb) {
      case Verb::prepare:
        if (reply == Reply::read_only) {
          state = State::ended;
        } else if (reply != Reply::refused) {
          state = reply == Reply::done ? State::prepared : State::maybe_prepared;
        }
        break;
      case Verb::commit_one_phase:
        state = reply == Reply::refused ? State::active : State::ended;
        break;
      case Verb::confirm:
        state = reply == Reply::unknown ? State::maybe_prepared : State::prepared;
        break;
      case Verb::rollback_active:
        state = State::ended;  // at the latest when its connection closes
        break;
      case Verb::commit_prepared:
      case Verb::rollback_prepared:
      case Verb::forget: state = reply == Reply::done ? State::ended : State::maybe_prepared; break;
    }
  }
  sent_.clear();
}

Action CommitProtocol::on(std::span<const Reply> replies) {
  note(replies);
  const bool all_done = std::ranges::all_of(
      replies, [](Reply reply) { return reply == Reply::done || reply == Reply::read_only; });
  switch (phase_) {
    case Phase::voting_first: return all_done ? call_votes() : abort();
    case Phase::voting: return all_done ? after_votes() : abort();
    case Phase::one_phase:
      return replies.front() == Reply::unknown &&
                     manner_.lost_reply == CommitManner::LostReply::inquire
                 ? inquire(first(Role::writer).value())
                 : after_one_phase(replies.front());
    case Phase::committing: return finish(Outcome::committed);  // whatever the replies were
    default: return finish(Outcome::rolled_back);
  }
}

Action CommitProtocol::on(LogResult result) {
  invariant(phase_ == Phase::logging);
  const auto last_resource = first(Role::last_resource);
  return result == LogResult::unknown && last_resource ? inquire(*last_resource)
                                                       : after_decision(result);
}

Action CommitProtocol::inquire(std::size_t branch) {
  phase_ = Phase::inquiring;
  return Inquire{branch};
}

Action CommitProtocol::on_inquired(Reply reply) {
  invariant(phase_ == Phase::inquiring);
  if (!two_phase_) {
    return after_one_phase(reply);
  }
  if (reply == Reply::unknown) {
    return after_decision(LogResult::unknown);
  }
  return after_decision(reply == Reply::done ? LogResult::durable : LogResult::not_written);
}

Action CommitProtocol::after_one_phase(Reply reply) {
  if (reply == Reply::refused) {
    branches_[first(Role::writer).value()].state = State::active;
    return abort();
  }
  return finish(reply == Reply::done ? Outcome::committed : Outcome::unknowable);
}

Action CommitProtocol::after_decision(LogResult result) {
  // COMMIT POINT. No branch hears "commit" until the decision is on disk, because recovery rolls
  // back whatever the log does not name. A failed flush may still have landed, so a rollback then
  // could split the outcome: the branches stay prepared until the log has been written again.
  if (result == LogResult::not_written) {
    return abort();
  }
  if (const auto last_resource = first(Role::last_resource)) {
    branches_[*last_resource].state = State::ended;
  }
  if (result == LogResult::unknown) {
    return finish(Outcome::in_doubt);
  }
  std::vector<Order> orders;
  // Snapshots first. Whoever waits for a row elsewhere would else come too early, and have to fail.
  for (const auto reads : {BranchTraits::Reads::witnessed, BranchTraits::Reads::plain}) {
    for (std::size_t index = 0; index < branches_.size(); ++index) {
      if (branches_[index].state != State::ended && branches_[index].reads == reads) {
        invariant(branches_[index].state == State::prepared);
        orders.push_back({index, Verb::commit_prepared});
      }
    }
  }
  if (!orders.empty() && manner_.phase_two == CommitManner::PhaseTwo::awaited) {
    return send(Phase::committing, std::move(orders));
  }
  Action finished = finish(Outcome::committed);  // nothing that the servers answer can change that
  std::get<Finished>(finished).unawaited = std::move(orders);
  return finished;
}

std::optional<std::size_t> CommitProtocol::first(Role role) const {
  for (std::size_t index = 0; index < branches_.size(); ++index) {
    if (branches_[index].role == role) {
      return index;
    }
  }
  return std::nullopt;
}

Action CommitProtocol::send(Phase phase, std::vector<Order> orders) {
  phase_ = phase;
  sent_ = orders;
  return Send{std::move(orders)};
}

Action CommitProtocol::after_votes() {
  const auto has_ended = [](const Branch& branch) { return branch.state == State::ended; };
  if (payload_ == Payload::none && std::ranges::all_of(branches_, has_ended)) {
    return finish(Outcome::committed);  // nothing was written
  }
  if (two_phase_) {
    phase_ = Phase::logging;
    return CommitDecision{};
  }
  return send(Phase::one_phase, {{first(Role::writer).value(), Verb::commit_one_phase}});
}

Action CommitProtocol::abort() {
  std::vector<Order> orders;
  for (std::size_t index = 0; index < branches_.size(); ++index) {
    if (branches_[index].state == State::active) {
      orders.push_back({index, Verb::rollback_active});
    } else if (branches_[index].state == State::prepared) {
      orders.push_back({index, Verb::rollback_prepared});
    }
  }
  return orders.empty() ? finish(Outcome::rolled_back) : send(Phase::aborting, std::move(orders));
}

Action CommitProtocol::finish(Outcome outcome) {
  phase_ = Phase::over;
  Finished finished{outcome, {}};
  for (std::size_t index = 0; index < branches_.size(); ++index) {
    if (branches_[index].state != State::ended) {
      finished.unfinished.push_back(index);
    }
  }
  return finished;
}

}  // namespace xatm::detail
