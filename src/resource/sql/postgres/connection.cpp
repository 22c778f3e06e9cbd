#include "resource/sql/postgres/connection.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace xatm::detail::postgres {
namespace {

Errc classify(std::string_view state) {
  if (state == "40P01") {
    return Errc::deadlock;
  }
  if (state == "40001") {
    return Errc::serialization;
  }
  if (state == "55P03") {
    return Errc::lock_timeout;
  }
  if (state == "42501") {
    return Errc::access_denied;
  }
  const bool miscounted = state == "08P01" || state == "42P18" || state == "42P02";
  return miscounted ? Errc::parameters : Errc::statement;
}

}  // namespace

std::string field(const PGresult* result, int code) {
  const char* text = PQresultErrorField(result, code);
  return text != nullptr ? text : "";
}

PostgresConnection::PostgresConnection(Owned<PGconn> handle, const ConnectionSettings& settings,
                                       Zones& zones, TicketFacts& tickets)
    : SqlConnection{settings}, handle_{std::move(handle)}, zones_{zones}, tickets_{tickets} {
  attach(PQsocket(handle_.get()));
  hear_notices();
  identify(SessionId{ask("SELECT pg_backend_pid()")[0][0].as<std::uint64_t>()});
}

// A pooler makes up the number that it gives at login.
bool PostgresConnection::is_pooled() const {
  return session() != static_cast<SessionId>(PQbackendPID(handle_.get()));
}

std::string_view PostgresConnection::reported(const char* setting) const {
  const char* value = PQparameterStatus(handle_.get(), setting);
  return value != nullptr ? value : "";
}

Lexis PostgresConnection::lexis() const {
  return {Dialect::postgres, reported("standard_conforming_strings") == "off"};
}

// The default receiver prints, and a borrower may have set one of its own.
void PostgresConnection::hear_notices() {
  PQsetNoticeReceiver(
      handle_.get(),
      [](void* flag, const PGresult* notice) {
        *static_cast<bool*>(flag) |= field(notice, PG_DIAG_SOURCE_FUNCTION) == "SyncRepWaitForLSN";
      },
      &unreplicated_);
}

void PostgresConnection::require_replicated() {
  if (unreplicated_) {  // It answers with success, but a failover would undo it.
    throw lost("the wait for its synchronous standby was cancelled");
  }
}

Error PostgresConnection::failure(std::string state, std::string_view message) {
  if (PQstatus(handle_.get()) != CONNECTION_OK) {
    return lost(message, std::move(state));
  }
  const Errc code = classify(state);
  return refusal(code, message, std::move(state));
}

Error PostgresConnection::failure(const PGresult* result) {
  std::string state = field(result, PG_DIAG_SQLSTATE);
  std::string message = field(result, PG_DIAG_MESSAGE_PRIMARY);
  // Only a plain ERROR from the server proves that it gave the statement up and is still there.
  if (field(result, PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR") {
    return lost(message.empty() ? PQresultErrorMessage(result) : message, std::move(state));
  }
  if (const std::string detail = field(result, PG_DIAG_MESSAGE_DETAIL); !detail.empty()) {
    message += ": " + detail;
  }
  return failure(std::move(state), message);
}

void PostgresConnection::require_sent(int sent) {
  if (sent != 1) {
    throw lost(PQerrorMessage(handle_.get()));
  }
}

void PostgresConnection::read_result(PGresult* result, Author author, RowReader& reader,
                                     Replies& replies) {
  const ExecStatusType status = PQresultStatus(result);
  if (author == Author::user && reader.wants_rows() &&
      yield().columns.size() == yield().result_sets &&
      (status == PGRES_SINGLE_TUPLE || status == PGRES_TUPLES_OK)) {
    note_columns(columns_of(result), reader.zone());
  }
  if (!replies.error) {  // after a row that cannot be had, the others are read and dropped
    replies.error = reader.read(result);
  }
  if (status == PGRES_SINGLE_TUPLE) {
    return;
  }
  if (author == Author::user && status == PGRES_TUPLES_OK) {
    note_result_set();
  }
  const std::string& tag = replies.tags.emplace_back(PQcmdStatus(result));
  // Noted at once, since the connection may be lost before the rest has been read.
  if (author == Author::user && (tag == "COMMIT" || tag == "PREPARE TRANSACTION")) {
    note_ended_by_user();
  }
  replies.rows += parse_number<std::uint64_t>(PQcmdTuples(result)).value_or(0);
  for (int index = 0; index < PQnparams(result); ++index) {
    replies.types.push_back(PQparamtype(result, index));
  }
  if (PQntuples(result) > 0 && PQnfields(result) > 0) {
    replies.last_cell = PQgetvalue(result, PQntuples(result) - 1, 0);
  }
}

PostgresConnection::Replies PostgresConnection::read_replies(Author author, const RowSink& sink) {
  Replies replies;
  RowReader reader{sink, author == Author::user && sink ? zone() : Zones::utc()};
  while (const Owned<PGresult> result{PQgetResult(handle_.get())}) {
    switch (PQresultStatus(result.get())) {
      case PGRES_SINGLE_TUPLE:
      case PGRES_TUPLES_OK:
      case PGRES_COMMAND_OK:
      case PGRES_EMPTY_QUERY: read_result(result.get(), author, reader, replies); break;
      case PGRES_PIPELINE_ABORTED: break;  // skipped, after an error that has been read
      case PGRES_PIPELINE_SYNC:            // no null result follows these
      case PGRES_COPY_IN: return replies;
      default:
        replies.error = failure(result.get());
        replies.error_context = field(result.get(), PG_DIAG_CONTEXT);
        replies.error_position =
            parse_number<std::size_t>(field(result.get(), PG_DIAG_STATEMENT_POSITION)).value_or(0);
        if (broken()) {
          return replies;
        }
    }
  }
  return replies;
}

Result PostgresConnection::do_ask(const std::string& sql) {
  require_sent(PQsendQuery(handle_.get(), sql.c_str()));
  std::vector<Row> rows;
  if (const auto error =
          read_replies(Author::xatm, [&](Row row) { rows.push_back(std::move(row)); }).error) {
    throw Error{*error};
  }
  require_replicated();
  return Result{std::move(rows)};
}

}  // namespace xatm::detail::postgres
