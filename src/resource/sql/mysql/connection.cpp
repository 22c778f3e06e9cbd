#include "resource/sql/mysql/connection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "resource/sql/mysql/binding.hpp"

namespace xatm::detail::mysql {
namespace {

constexpr unsigned packet_too_large = 1153;
constexpr unsigned refused_by_option = 1290;
constexpr unsigned not_in_a_branch = 1399;
constexpr unsigned decimals_not_fixed = 31;

bool is_clients(unsigned code) { return code >= 2000 && code < 3000; }

Errc classify(unsigned code) {
  switch (code) {
    case 1213:
    case 1614: return Errc::deadlock;
    case 1020: return Errc::serialization;  // MariaDB's snapshot isolation
    case 1205:
    case 1613: return Errc::lock_timeout;
    case 1044:
    case 1142:
    case 1143:
    case 1227:
    case 1370: return Errc::access_denied;
    case 1153:
    case 2020: return Errc::limit;
    case 1053:  // shutting down
    case 1158:
    case 1159:
    case 1160:
    case 1161:
    case 1927:  // killed
    case 3169:
    case 4031: return Errc::connection_lost;
    case 2014: return Errc::usage;       // a result was left unread
    case 2036: return Errc::conversion;  // a type that the client does not know
    default: return is_clients(code) ? Errc::connection_lost : Errc::statement;
  }
}

bool is_rounded_in_text(const MYSQL_FIELD& field) {
  return field.type == MYSQL_TYPE_FLOAT ||
         (field.type == MYSQL_TYPE_DOUBLE && field.decimals < decimals_not_fixed);
}

/// What the last reply says has changed. MariaDB's client keeps that of an earlier reply.
std::optional<std::string_view> tracked(MYSQL* handle, enum_session_state_type type) {
  const char* data = nullptr;
  std::size_t size = 0;
  if ((handle->server_status & SERVER_SESSION_STATE_CHANGED) == 0 ||
      mysql_session_track_get_first(handle, type, &data, &size) != 0) {
    return std::nullopt;
  }
  return std::string_view{data, size};
}

}  // namespace

MysqlConnection::MysqlConnection(const Address& address, const ConnectionSettings& settings,
                                 Catalogue& catalogue, Zones& zones)
    : SqlConnection{settings},
      handle_{open_handle(address, settings)},
      flavour_{std::strstr(mysql_get_server_info(handle_.get()), "MariaDB") != nullptr
                   ? Flavour::mariadb
                   : Flavour::oracle},
      catalogue_{catalogue},
      zones_{zones},
      home_{address.database} {
  attach(socket_of(handle_.get()));
  server_ = vet_server(*this, settings, flavour_);
  identify(server_.session);
}

Lexis MysqlConnection::lexis() const {
  return {Dialect::mysql, (handle_->server_status & SERVER_STATUS_NO_BACKSLASH_ESCAPES) == 0};
}

Error MysqlConnection::failure(unsigned code, const char* message) {
  const Errc kind = classify(code);
  // After the first a new connection may find the primary, since the option is usually read_only.
  // After the others this one is out of step with its server.
  if (code == refused_by_option || code == packet_too_large || is_clients(code)) {
    sever();
  }
  if (code == not_in_a_branch) {
    return {kind, refusal(kind, message, std::to_string(code)).cause(),
            "keep DDL, LOCK TABLES, BEGIN and COMMIT out of a global transaction; mysqldump leaves "
            "them out with --no-create-info --skip-add-locks --skip-disable-keys",
            std::to_string(code)};
  }
  return kind == Errc::connection_lost ? lost(message, std::to_string(code))
                                       : refusal(kind, message, std::to_string(code));
}

Error MysqlConnection::failure() {
  return failure(mysql_errno(handle_.get()), mysql_error(handle_.get()));
}

Error MysqlConnection::failure(MYSQL_STMT* statement) {
  const unsigned code = mysql_stmt_errno(statement);
  return code == 0 ? failure() : failure(code, mysql_stmt_error(statement));
}

void MysqlConnection::send_text(std::string_view sql) {
  if (mysql_send_query(handle_.get(), sql.data(), sql.size()) != 0) {
    throw failure();
  }
}

void MysqlConnection::read_rows(Part part, const RowSink& sink, Replies& replies) {
  const Owned<MYSQL_RES> result{mysql_use_result(handle_.get())};
  if (!result) {
    return;
  }
  RowMaker rows{result.get(), part == Part::own ? nullptr : zone_, sink};
  if (part != Part::own && sink) {
    note_columns(rows.columns(), *zone_);
  }
  replies.rounded = part != Part::own && sink &&
                    std::any_of(rows.fields().begin(), rows.fields().end(), is_rounded_in_text);
  for (MYSQL_ROW row = nullptr; (row = mysql_fetch_row(result.get())) != nullptr; ++replies.rows) {
    const unsigned long* lengths = mysql_fetch_lengths(result.get());
    for (std::size_t column = 0;
         column < rows.fields().size() && rows.wants_rows() && !replies.rounded; ++column) {
      if (row[column] == nullptr) {
        rows.add({});
      } else {
        rows.add_text({row[column], lengths[column]});
      }
    }
  }
  replies.error = rows.error();
}

MysqlConnection::Replies MysqlConnection::read_replies(std::span<const Part> parts,
                                                       const RowSink& sink) {
  MYSQL* handle = handle_.get();
  Replies replies;
  int status = mysql_read_query_result(handle) != Flag{} ? 1 : 0;
  for (; status == 0; status = mysql_next_result(handle)) {
    const Part part =
        parts.empty() ? Part::own : parts[std::min(replies.succeeded, parts.size() - 1)];
    const bool has_columns = mysql_field_count(handle) != 0;
    if (has_columns) {
      read_rows(part, sink, replies);
    } else {
      replies.rows += mysql_affected_rows(handle);
    }
    if (mysql_errno(handle) != 0) {
      status = 1;
      break;
    }
    watch_branch(part);
    if (part != Part::own) {
      has_columns ? note_result_set() : note_insert_id(mysql_insert_id(handle));
    }
    replies.succeeded += part == Part::users_call && has_columns ? 0 : 1;
    replies.totals.resize(replies.succeeded, replies.rows);
    if (replies.warned_at == 0 && mysql_warning_count(handle) > 0) {
      replies.warned_at = replies.succeeded;
    }
  }
  if (status > 0) {
    replies.error = failure();
  }
  return replies;
}

Result MysqlConnection::do_ask(const std::string& sql) {
  std::vector<Row> rows;
  send_text(sql);
  if (const auto error = read_replies({}, [&](Row row) { rows.push_back(std::move(row)); }).error) {
    throw Error{*error};
  }
  return Result{std::move(rows)};
}

void MysqlConnection::watch_branch(Part part) {
  MYSQL* handle = handle_.get();
  wear_.flagged |= tracked(handle, SESSION_TRACK_TRANSACTION_STATE).value_or("").find('w') !=
                   std::string_view::npos;
  if (part == Part::own) {
    return;
  }
  if ((handle->server_status & SERVER_STATUS_IN_TRANS) == 0) {
    note_ended_by_user();
  }
  wear_.has_results |= mysql_field_count(handle) > 0 || mysql_warning_count(handle) > 0;
  wear_.unread |= tracked(handle, SESSION_TRACK_SYSTEM_VARIABLES).has_value() ||
                  tracked(handle, SESSION_TRACK_SCHEMA).has_value();
  wear_.changed |= wear_.unread || tracked(handle, SESSION_TRACK_STATE_CHANGE).has_value();
}

// The server's flag is also raised for a table that was only locked, and does not always arrive.
// Its warning at any rollback is exact.
void MysqlConnection::prove_protected() {
  if ((std::exchange(wear_.unproved, false) || wear_.flagged) && !wear_.excused && !escape()) {
    ask("SAVEPOINT xatm_proof; ROLLBACK TO xatm_proof");
    if (mysql_warning_count(handle_.get()) > 0) {
      note_unprotected_write();
    }
  }
  if (escape()) {
    throw Error{Errc::escaped, fmt::format("on resource '{}', {}", resource(), *escape()),
                "change the table to InnoDB, or list it in unprotected_tables"};
  }
}

void MysqlConnection::note_unprotected_write() {
  if (wear_.changed &&
      !wear_.excused) {  // A temporary table gives the same warning, and is harmless.
    for (const Row& count : ask("SHOW SESSION STATUS LIKE 'Com_create_temporary_table'")) {
      wear_.excused = count[1] != Value{"0"};
    }
  }
  try {
    wear_.excused = wear_.excused || catalogue_.excuses_unforeseen_write(*this);
  } catch (const Error&) {
    // Then a person is told.
  }
  if (!wear_.excused) {
    note_escape(
        "a table without transactions (MyISAM, Aria or MEMORY) was written, which no rollback "
        "undoes. To have it named and refused beforehand, grant the account TRIGGER and let it "
        "read "
        "routines; or list every such table in unprotected_tables");
  }
}

void MysqlConnection::lend(const std::function<void(MYSQL*)>& work) {
  settle_owed();
  MYSQL* handle = handle_.get();
  // Existing code expects stacked statements to be refused, as they are by default.
  if (mysql_set_server_option(handle, MYSQL_OPTION_MULTI_STATEMENTS_OFF) != 0) {
    throw failure();
  }
  wear_.changed = wear_.unread = wear_.unproved = true;
  References unknown;
  unknown.incomplete = true;
  note_for_watch(unknown);
  std::ranges::fill(handle->net.last_error, '\0');
  const unsigned long session = mysql_thread_id(handle);
  const std::exception_ptr thrown = run_borrower([&] { work(handle); });
  take_back(session);  // its error is the better one, since it says whether to try again
  if (thrown) {
    std::rethrow_exception(thrown);
  }
}

void MysqlConnection::take_back(unsigned long session) {
  MYSQL* handle = handle_.get();
  auto last_error = mysql_errno(handle) != 0 ? std::optional{failure()} : std::nullopt;
  // The server undoes a statement that fails, and would commit the rest. Both clients forget an
  // error by clearing the first letter of its message, so the others show that there was one.
  if (const char* trace = &handle->net.last_error[1]; !last_error && *trace != '\0') {
    last_error = Error{Errc::statement,
                       fmt::format("resource '{}': a call failed on the lent handle: ...{}",
                                   resource(), printable(trace)),
                       "throw when a call fails, inside a savepoint if the work is to go on"};
  }
  if (forbid_reconnection(handle) || mysql_thread_id(handle) != session) {
    if (mysql_thread_id(handle) != session) {
      note_escape("the lent handle reconnected, so later statements committed by themselves");
    }
    sever();
    throw Error{Errc::usage,
                fmt::format("reconnection was turned on for resource '{}'", resource()),
                "leave MYSQL_OPT_RECONNECT off"};
  }
  if (mysql_set_server_option(handle, MYSQL_OPTION_MULTI_STATEMENTS_ON) != 0) {
    const Error error = last_error.value_or(failure());
    sever();
    throw Error{error};
  }
  if (last_error && last_error->transient()) {
    throw Error{*last_error};
  }
  ask("DO 0");  // brings the session's status
  watch_branch(Part::users);
  check_users({.error = last_error});
}

}  // namespace xatm::detail::mysql
