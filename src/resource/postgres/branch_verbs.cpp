// How a connection begins and ends a branch, and what the server's answers prove.

#include <fmt/format.h>

#include "base/text.hpp"
#include "resource/postgres/connection.hpp"
#include "resource/postgres/guard.hpp"

namespace xatm::detail::postgres {

std::vector<std::string> PostgresConnection::do_begin(const Xid& /*xid*/, BranchMode mode) {
  if (PQtransactionStatus(handle_.get()) != PQTRANS_IDLE) {
    throw lost("it was left inside a transaction");  // where BEGIN would only warn
  }
  role_ = mode.role;
  wear_.begun = true;
  // The marker vanishes with this transaction, and setting it takes no snapshot. Outside it the
  // session is read-only, so that nothing can commit by itself.
  return {fmt::format("BEGIN {} {}", isolation_sql(mode.isolation),
                      mode.role == Role::reader ? "READ ONLY" : "READ WRITE"),
          fmt::format("SET LOCAL xatm.branch = {}", marker_of(mode.role))};
}

// Deferred triggers are the job's work too: they run under its role, and before the guard looks at
// what has been written. Only the role that prepares a transaction may finish it.
void PostgresConnection::close_work() {
  if (!std::exchange(wear_.closed, true)) {
    owe("SET CONSTRAINTS ALL IMMEDIATE");
    owe("RESET SESSION AUTHORIZATION");
    owe("RESET ROLE");
  }
}

std::optional<CommitTrace> PostgresConnection::commit_trace() const {
  return wear_.number == ServerXid{} || unreplicated_
             ? std::nullopt
             : std::optional{CommitTrace{wear_.number, server_run_}};
}

void PostgresConnection::do_send(Verb verb, const Xid& xid) {
  std::vector<std::string> sql = take_owed();
  const std::string gid = to_string(xid);
  if (verb == Verb::commit_prepared || verb == Verb::rollback_prepared) {  // each must go alone
    sql.push_back(fmt::format("{} PREPARED '{}'",
                              verb == Verb::commit_prepared ? "COMMIT" : "ROLLBACK", gid));
    verb_parts_ = 1;
    return require_sent(PQsendQuery(handle_.get(), sql.front().c_str()));
  }
  borrower_.reset();  // it remembers the statements that it has prepared
  hear_notices();
  if (verb == Verb::rollback_active) {
    sql.emplace_back("ROLLBACK");
  } else {
    if (!std::exchange(guard_is_prepared_, true)) {
      sql.emplace_back("DEALLOCATE ALL");
      sql.push_back("PREPARE xatm_guard AS " + guard_query(settings().config));
    }
    sql.emplace_back("EXECUTE xatm_guard");
    sql.push_back(verb == Verb::prepare ? fmt::format("PREPARE TRANSACTION '{}'", gid) : "COMMIT");
  }
  verb_parts_ = sql.size();
  // The session is free from here on, even if the branch is only prepared.
  sql.push_back(reset_sql());
  require_sent(PQsendQuery(handle_.get(), fmt::to_string(fmt::join(sql, "; ")).c_str()));
}

Answer PostgresConnection::do_receive(Verb verb) {
  const bool voting = verb == Verb::prepare || verb == Verb::commit_one_phase;
  std::optional<Row> guard;
  const Replies replies = read_replies(Author::xatm, [&](Row row) {
    if (voting && !guard) {
      guard = std::move(row);
    }
  });
  require_replicated();
  if (replies.tags.size() >= verb_parts_) {  // any error is the reset's
    if (voting && replies.tags[verb_parts_ - 1] == "ROLLBACK") {
      return {Reply::refused, refusal(Errc::statement, "the server rolled the branch back", {})};
    }
    if (voting || verb == Verb::rollback_active) {
      wear_.spent |= guard && (*guard)[1] != Value{1};  // a function has prepared a statement
      take_reset(replies);
    }
    return {Reply::done, std::nullopt,
            ServerXid{guard ? (*guard)[0].as<std::optional<std::uint64_t>>().value_or(0) : 0}};
  }
  if (broken()) {
    throw Error{replies.error.value()};
  }
  const Error& error = replies.error.value();

  if (!voting) {
    return {error.server_code() == "42704" ? Reply::not_found : Reply::unknown, error};
  }
  if (!guard) {
    guard_is_prepared_ = false;
  }
  if (const auto objection = guards_objection(resource(), error);
      objection && replies.tags.size() + 2 == verb_parts_) {
    return {Reply::refused, objection};
  }
  if (verb == Verb::prepare && error.server_code() == "53200") {
    return {Reply::refused, Error{Errc::prepare_slots, error.cause(),
                                  "raise max_prepared_transactions to max_connections and restart "
                                  "PostgreSQL, or run `xatm recover` to free slots",
                                  error.server_code()}};
  }
  if (verb == Verb::prepare && error.server_code() == "0A000") {
    return {Reply::refused, Error{Errc::statement, error.cause(),
                                  "keep temporary tables, LISTEN, NOTIFY and held cursors out of "
                                  "a global transaction",
                                  error.server_code()}};
  }
  return {Reply::refused, error};
}

}  // namespace xatm::detail::postgres
