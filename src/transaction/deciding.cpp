#include "transaction/deciding.hpp"

#include <algorithm>

#include "base/retry.hpp"
#include "log/sql/sql_log.hpp"
#include "transaction/once.hpp"

namespace xatm::detail {
namespace {

DecisionRecord decision_of(const Finishing& tx) {
  DecisionRecord record{
      Decision::commit, DecisionRecord::Stage::open, tx.label, tx.attributes.began, {}};
  for (const BranchState& branch : tx.branches) {
    if (branch.role() == Role::writer) {
      record.participants.push_back({branch.xid.database, branch.server_xid, std::nullopt});
    }
  }
  if (const auto* chunk =
          tx.attributes.claim ? std::get_if<ItemsClaim>(&*tx.attributes.claim) : nullptr) {
    record.share = {chunk->id, chunk->items.size()};
  }
  return record;
}

BranchState& last_resource_of(const Finishing& tx) {
  return *std::find_if(tx.branches.begin(), tx.branches.end(), [](const BranchState& branch) {
    return branch.role() == Role::last_resource;
  });
}

Decided write_locally(Log& log, const Finishing& tx, Log::Notice notice) {
  const DecisionRecord record = decision_of(tx);
  const std::optional<Claim>& claim = tx.attributes.claim;
  std::optional<std::string> winner;
  const WriteResult written = log.try_write(
      [&](Records& records) {
        // This also sees the claims made earlier in the same group, which stand or fall with it.
        winner = claim ? find_holder(records, *claim) : std::nullopt;
        if (!winner) {
          log.decide(records, tx.id, record);
          if (claim) {
            stake(records, *claim, tx.id);
          }
        }
      },
      std::move(notice));
  return {winner ? LogResult::not_written : written.result, written.error,
          written.error ? std::nullopt : winner};
}

/// What became of a commit that went unanswered. Nothing while that may yet change.
std::optional<LogResult> ask_commit_point(SqlLog& log, const Finishing& tx, WriteCount began) {
  const SqlLog::Inquiry inquiry = log.fate_of(tx.id);
  switch (inquiry.fate) {
    case Fate::committed:  // The row may be an operator's.
      return inquiry.record.decision == Decision::commit ? LogResult::durable
                                                         : LogResult::not_written;
    case Fate::undecided: return std::nullopt;
    case Fate::aborted: break;
  }
  if (log.has_counted_as_alive(tx.id.owner.epoch, began)) {
    return LogResult::not_written;
  }
  // A recoverer may have finished the commit and deleted its row. A claim would have stayed.
  if (!tx.attributes.claim) {
    return LogResult::unknown;
  }
  const auto holder = settled_holder(log, *tx.attributes.claim);
  if (holder == to_string(tx.id)) {
    return LogResult::durable;
  }
  return holder && holder->empty() ? LogResult::unknown : LogResult::not_written;
}

Decided commit_last_resource(Coordinator& coordinator, SqlLog& log, const Finishing& tx) {
  BranchState& last_resource = last_resource_of(tx);
  Connection& connection = *last_resource.connection;
  try {
    // The numbers by which a rollback from outside can be told have only come with the votes.
    if (std::any_of(tx.branches.begin(), tx.branches.end(),
                    [](const BranchState& branch) { return branch.server_xid != ServerXid{}; })) {
      log.amend(connection, tx.id, decision_of(tx));
    }
  } catch (const Error& error) {
    return {LogResult::not_written, error};
  }
  connection.send(Verb::commit_one_phase, last_resource.xid);
  const Answer answer = connection.receive();
  last_resource.last_reply = answer.reply;
  if (answer.reply == Reply::done || answer.reply == Reply::refused) {
    return {answer.reply == Reply::done ? LogResult::durable : LogResult::not_written,
            answer.error};
  }

  connection.sever();
  last_resource.pool.note_discarded(connection.session());
  std::optional<LogResult> result;
  static_cast<void>(keep_trying(coordinator.config().finish_timeout, [&] {
    coordinator.end_cut_sessions();  // or the server might keep the row locked for hours
    try {
      result = ask_commit_point(log, tx, last_resource.xid.writes);
    } catch (const Error&) {
      // It may be back, or its standby promoted, in time.
    }
    return result.has_value();
  }));
  return {result.value_or(LogResult::unknown), answer.error};
}

}  // namespace

std::optional<Error> enter_decision(Coordinator& coordinator, const Finishing& tx) {
  try {
    const Cancellation::Statement waiting{tx.cancellation, last_resource_of(tx).xid.database};
    coordinator.log().hosted()->enter(*last_resource_of(tx).connection, tx.id, decision_of(tx),
                                      tx.attributes.claim);
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

Decided write_decision(Coordinator& coordinator, const Finishing& tx, Log::Notice notice) {
  Log& log = coordinator.log();
  return log.hosted() != nullptr ? commit_last_resource(coordinator, *log.hosted(), tx)
                                 : write_locally(log, tx, std::move(notice));
}

}  // namespace xatm::detail
