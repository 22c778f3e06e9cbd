#include "transaction/two_phase_commit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "transaction/deciding.hpp"
#include "transaction/lost_commit.hpp"
#include "transaction/once.hpp"

namespace xatm::detail {
namespace {

/// How long a transaction that was cut waits to see its sessions gone.
constexpr Millis patience_after_cut{800};

class TwoPhaseCommit {
 public:
  TwoPhaseCommit(Coordinator& coordinator, Finishing& transaction)
      : coordinator_{coordinator}, tx_{transaction} {}

  Ending run(Decision wish) {
    Finished finished{wish == Decision::commit ? Outcome::in_doubt : Outcome::rolled_back,
                      every_branch()};
    try {
      finished = drive(wish);
    } catch (const std::exception& error) {
      // Out of memory, at an unknown step. Recovery needs nothing but the log and the servers.
      note({Errc::log_io, error.what(), "run `xatm recover`"});
    }
    notice_.reset();
    tx_.cancellation.seal();
    Millis patience = coordinator_.config().finish_timeout;
    if (const auto cut = tx_.cancellation.reason();
        cut && finished.outcome == Outcome::rolled_back) {
      ending_.error = cut;
      finished.unfinished = every_branch();
      patience = std::min(patience, patience_after_cut);
    }
    if (replies_owed_) {
      coordinator_.async_phase_two().await(take_remains(finished));
      ending_.completion = Completion::committed;
      measure();
      return std::move(ending_);
    }
    const auto escaped = escape(finished.outcome);
    release(coordinator_, take_remains(finished));
    report(finished.outcome, escaped);
    if (!finished.unfinished.empty() && finished.outcome != Outcome::in_doubt) {
      await_recovery(patience);
    }
    // If phase two did not go smoothly, someone may have got to a branch first.
    if (finished.outcome == Outcome::committed && ending_.error) {
      look_for_contradiction();
    }
    measure();
    return std::move(ending_);
  }

 private:
  [[nodiscard]] std::vector<std::size_t> every_branch() const {
    std::vector<std::size_t> all(tx_.branches.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  void note(const Error& error) { ending_.error = ending_.error.value_or(error); }

  void tell(Event::Kind kind, const std::string& message) {
    coordinator_.events().report({kind, to_string(tx_.id), {}, message});
  }

  Finished drive(Decision wish) {
    CommitProtocol protocol{roles_of(tx_.branches), payload_of(tx_.attributes, tx_.branches)};
    Action action = wish == Decision::commit ? protocol.commit() : protocol.rollback();
    while (!std::holds_alternative<Finished>(action)) {
      const auto* send = std::get_if<Send>(&action);
      if (send != nullptr && send->orders.front().verb == Verb::commit_prepared &&
          tx_.attributes.returns == Return::after_decision) {
        return commit_without_waiting(send->orders);
      }
      if (send != nullptr) {
        action = protocol.on(exchange(send->orders));
      } else if (std::holds_alternative<EnterDecision>(action)) {
        action = protocol.on_entered(enter());
      } else {
        action = protocol.on(decide());
      }
    }
    return std::get<Finished>(std::move(action));
  }

  std::vector<Reply> exchange(const std::vector<Order>& orders) {
    const Deadline start = Clock::now();
    Histogram Metrics::*phase = nullptr;
    for (const Order& order : orders) {
      const BranchState& branch = tx_.branches[order.branch];
      if (order.verb == Verb::prepare) {
        phase = &Metrics::prepare_time;
        tx_.cancellation.note_prepared(*branch.connection);
      } else if (order.verb == Verb::commit_prepared ||
                 (order.verb == Verb::commit_one_phase && branch.role() == Role::writer)) {
        // No deadline may cut a commit short. If one has just struck, send() refuses to send.
        tx_.cancellation.seal();
        phase = &Metrics::commit_time;
      }
      branch.connection->send(order.verb, branch.xid);
    }
    Log& log = coordinator_.log();
    notice_ = phase == &Metrics::prepare_time && log.hosted() == nullptr ? log.announce() : nullptr;
    std::vector<Reply> replies;
    for (const Order& order : orders) {
      BranchState& branch = tx_.branches[order.branch];
      const Answer answer = receive(branch, order.verb);
      if (answer.error) {
        note(*answer.error);
      }
      if (order.verb == Verb::prepare) {
        branch.server_xid = answer.server_xid;
      }
      branch.last_reply = answer.reply;
      replies.push_back(answer.reply);
    }
    if (phase != nullptr) {
      coordinator_.meter().time(phase, start);
    }
    return replies;
  }

  Answer receive(BranchState& branch, Verb verb) {
    // A deferred constraint can make a vote wait for a lock, as a statement does.
    const Cancellation::Statement waiting{tx_.cancellation, branch.xid.database};
    const Answer answer = branch.connection->receive();
    return verb == Verb::commit_one_phase && answer.reply == Reply::unknown &&
                   tx_.attributes.lost_reply == LostReply::needs_person
               ? inquire_after_commit(coordinator_, branch, answer)
               : answer;
  }

  Reply enter() {
    const auto error = enter_decision(coordinator_, tx_);
    if (error) {
      note(*error);
    }
    return error ? Reply::refused : Reply::done;
  }

  LogResult decide() {
    tx_.cancellation.seal();
    if (tx_.cancellation.reason()) {
      return LogResult::not_written;
    }
    const Deadline start = Clock::now();
    const Decided decided = write_decision(coordinator_, tx_, std::move(notice_));
    coordinator_.meter().time(&Metrics::log_time, start);
    if (decided.error) {
      note(*decided.error);
      if (!decided.error->transient()) {  // which is a conflict in the last resource's own work
        tell(Event::Kind::log_failed, decided.error->what());
      }
    }
    ending_.winner = decided.winner;
    logged_ = Logged{decided.result == LogResult::durable};
    return decided.result;
  }

  [[nodiscard]] std::optional<std::string> escape(Outcome outcome) const {
    std::vector<std::string> escapes;
    for (const BranchState& branch : tx_.branches) {
      if (const auto& how = branch.connection->escape()) {
        escapes.push_back(fmt::format("on resource '{}', {}", branch.pool.name(), *how));
      }
    }
    if (escapes.empty() || outcome == Outcome::committed) {
      return std::nullopt;
    }
    return fmt::format("{}; the rest {} rolled back", fmt::join(escapes, "; "),
                       outcome == Outcome::rolled_back ? "was" : "may have been");
  }

  [[nodiscard]] Remains take_remains(const Finished& finished) {
    using State = Remains::Branch::State;
    Remains remains{tx_.id, logged_, std::move(tx_.turn)};
    for (BranchState& branch : tx_.branches) {
      remains.branches.push_back(
          {&branch.pool, branch.xid, std::move(branch.connection),
           branch.last_reply == Reply::done ? State::ended : State::ends_on_closing});
    }
    for (const std::size_t index : finished.unfinished) {
      remains.branches[index].state = State::unfinished;
    }
    return remains;
  }

  /// The decision is on disk, so nothing that the servers answer can change the outcome.
  [[nodiscard]] Finished commit_without_waiting(const std::vector<Order>& orders) {
    Finished finished{Outcome::committed, {}};
    for (const Order& order : orders) {
      const BranchState& branch = tx_.branches[order.branch];
      branch.connection->send(order.verb, branch.xid);
      finished.unfinished.push_back(order.branch);
      ending_.pending.push_back(branch.pool.name());
    }
    replies_owed_ = true;
    return finished;
  }

  /// Words the outcome for the caller, and records what needs a person.
  void report(Outcome outcome, const std::optional<std::string>& escaped) {
    if (outcome == Outcome::unknowable) {
      const Error lost = ending_.error.value();
      // Work that has posted is whole either way, and its messages carry it on if it committed.
      const bool has_posted =
          std::any_of(tx_.branches.begin(), tx_.branches.end(),
                      [](const BranchState& branch) { return !branch.commit_proof.empty(); });
      if ((tx_.attributes.lost_reply == LostReply::needs_person && !has_posted) || escaped) {
        record(Incident::Kind::reply_lost,
               fmt::format("a one-phase commit went unanswered: {}{}", lost.cause(),
                           escaped ? "; " + *escaped : ""));
      }
      ending_.error = Error{Errc::reply_lost, lost.cause(),
                            "look in that database to see whether the work committed, before "
                            "repeating it",
                            lost.server_code()};
    } else if (escaped) {
      record(Incident::Kind::escaped, *escaped);
    }
    if (outcome == Outcome::in_doubt) {
      const Error failed = ending_.error.value();
      ending_.error = Error{failed.code(), failed.cause(),
                            "do not repeat the work; recovery settles it once the log can be "
                            "written, and the data then shows how"};
    }
    if (outcome == Outcome::rolled_back && escaped) {
      ending_.completion = Completion::mixed;
      ending_.error = mixed_error(*escaped);
    } else if (outcome != Outcome::rolled_back) {
      ending_.completion =
          outcome == Outcome::committed ? Completion::committed : Completion::in_doubt;
    }
  }

  void record(Incident::Kind kind, const std::string& detail) {
    tell(Event::Kind::needs_person, to_string(tx_.id) + ": " + detail);
    const WriteResult written = coordinator_.log().try_write([&](Records& records) {
      tables::incidents.put(records, tx_.id, {kind, tx_.label, wall_time(), detail});
    });
    if (written.error) {
      tell(Event::Kind::log_failed, written.error->what());
    }
  }

  void await_recovery(Millis patience) {
    const std::vector<Xid> left = coordinator_.transactions().await(tx_.id.sequence, patience);
    for (const BranchState& branch : tx_.branches) {
      if (std::find(left.begin(), left.end(), branch.xid) != left.end()) {
        ending_.pending.push_back(branch.pool.name());
      }
    }
  }

  void look_for_contradiction() {
    try {
      const auto incident = coordinator_.log().read(
          [&](const Records& records) { return tables::incidents.get(records, tx_.id); });
      if (incident) {
        ending_.completion = Completion::mixed;
        ending_.error = mixed_error(incident->detail);
      }
    } catch (const Error& error) {
      tell(Event::Kind::log_failed, error.what());  // no reason to deny a commit
    }
  }

  void measure() {
    Meter& meter = coordinator_.meter();
    switch (ending_.completion) {
      case Completion::rolled_back: return meter.count(&Metrics::rolled_back);
      case Completion::in_doubt: return meter.count(&Metrics::in_doubt);
      case Completion::mixed: return meter.count(&Metrics::mixed);
      case Completion::committed: break;
    }
    meter.count(&Metrics::committed);
    meter.time(&Metrics::transaction_time, tx_.started);
    if (!ending_.pending.empty() && !replies_owed_) {
      meter.count(&Metrics::left_pending);
    }
  }

  Coordinator& coordinator_;
  Finishing& tx_;
  Ending ending_;
  Log::Notice notice_;
  Logged logged_ = Logged::no;
  bool replies_owed_ = false;
};

}  // namespace

Ending conclude(Coordinator& coordinator, Finishing transaction, Decision wish) {
  return TwoPhaseCommit{coordinator, transaction}.run(wish);
}

}  // namespace xatm::detail
