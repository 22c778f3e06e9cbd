// The state that every transaction starts from, and how a session gets back to it.

#include <fmt/format.h>

#include "base/text.hpp"
#include "resource/sql/mysql/connection.hpp"
#include "resource/sql/table.hpp"

namespace xatm::detail::mysql {
namespace {

namespace chrono = std::chrono;

std::string quote_zone(const std::string& zone) {
  return fmt::format("_utf8mb4 X'{}'", to_hex(zone));
}

/// CONVERT_TZ() changes nothing outside the years 1970 to 2037. A later day has the offset of one
/// that falls on the same date and day of the week.
std::string offset_sql(Zone::Second instant, const std::string& zone) {
  constexpr chrono::year last{2037};
  const auto start_of = [](chrono::year year) { return chrono::sys_days{year / 1 / 1}; };
  const chrono::year year = chrono::year_month_day{chrono::floor<chrono::days>(instant)}.year();
  chrono::year like = std::min(year, last);
  while (like.is_leap() != year.is_leap() ||
         chrono::weekday{start_of(like)} != chrono::weekday{start_of(year)}) {
    --like;
  }
  if (instant <= Zone::Second{}) {
    return "NULL";
  }
  return fmt::format("TIMESTAMPDIFF(SECOND, '{0}', CONVERT_TZ('{0}', '+00:00', {1}))",
                     format_timestamp(instant - start_of(year) + start_of(like)), zone);
}

}  // namespace

const Zone& MysqlConnection::zone_named(const std::string& name) const {
  if (name == "+00:00" || (name == server_.time_zone && server_.is_in_utc)) {
    return Zones::utc();
  }
  if (const auto shifted = parse_timestamp("1970-01-01 00:00" + name)) {  // such as +09:00
    return zones_.named(name, chrono::floor<Zone::Offset>(Timestamp{} - *shifted));
  }
  return zones_.named(name + ' ' + server_.system_time_zone,
                      Zone::Source{[&shared = settings(), zone = quote_zone(name)](
                                       const std::vector<Zone::Second>& instants) {
                        std::string sql;
                        for (const Zone::Second instant : instants) {
                          sql += (sql.empty() ? "SELECT " : ",") + offset_sql(instant, zone);
                        }
                        return ask_aside(shared, sql);
                      }});
}

std::string MysqlConnection::start_sql() const {
  const bool local = settings().config.time_zone == TimeZone::server && !server_.is_in_utc;
  // A caller may take its time over each row of a stream, so the server is to wait for a year.
  return fmt::format(
      "SET SESSION TRANSACTION ISOLATION LEVEL {}; SET SESSION time_zone = {}, "
      "net_write_timeout = 31536000; {} SET SESSION autocommit = 1, completion_type = NO_CHAIN; "
      "{}; {}",
      server_.isolation, local ? quote_zone(server_.time_zone) : "'+00:00'", session_sql(),
      read_session_sql(), tidy_sql());
}

// The server reports a change to any of these variables, and that there was one to any other.
std::string MysqlConnection::read_session_sql() const {
  return fmt::format(
      "SET SESSION character_set_client = utf8mb4, character_set_results = utf8mb4, "
      "collation_connection = IF(@@character_set_connection = 'utf8mb4', @@collation_connection, "
      "'utf8mb4_general_ci'), session_track_transaction_info = STATE, session_track_schema = ON, "
      "session_track_state_change = ON, session_track_system_variables = 'time_zone,"
      "character_set_client,character_set_connection,character_set_results'; "
      "SELECT DATABASE() AS in_database, @@time_zone AS zone, CURRENT_ROLE() AS in_role, {} LIMIT "
      "1",
      take_tags_);
}

// What even plain statements leave, and the server does not report: named locks, the last insert
// id and the rows found. Only reading from a table clears the warnings.
std::string MysqlConnection::tidy_sql() const {
  return fmt::format(
      "{}{} RELEASE_ALL_LOCKS(), {}, LAST_INSERT_ID(0){}",
      wear_.variables ? fmt::format("SET {}; ", forget_variables(*wear_.variables)) : "",
      wear_.has_results ? "SELECT" : "DO", take_tags_,
      wear_.has_results ? " FROM (SELECT 1) t LIMIT 1" : "");
}

void MysqlConnection::take_session(const Row& session) {
  database_ = session["in_database"].as<std::optional<std::string>>().value_or("");
  zone_ = &zone_named(session["zone"].as<std::string>());
  set_own_schema(database_ == home_ ? "" : quote_name(home_, Dialect::mysql));
}

Row MysqlConnection::start(const std::string& first) {
  wear_ = {};
  wear_.has_results = true;
  const Result rows = set_up(first + start_sql());  // the first are those of session_sql
  wear_ = {};
  const Row& session = rows[rows.size() - 2];
  take_session(session);
  return session;
}

void MysqlConnection::open_for_work(std::string take_tags) {
  take_tags_ = std::move(take_tags);
  start_role_ = start("")["in_role"];
}

bool MysqlConnection::do_restore() {
  if (!wear_.changed) {
    if (wear_.untidy) {
      ask(tidy_sql());
      wear_ = {};
    }
    return true;
  }
  if (server_.has_init_connect) {
    return false;
  }
  {
    const Alarm bound = reply_alarm();
    if (mysql_reset_connection(handle_.get()) != 0) {
      return false;
    }
  }
  // A reset keeps the database, and may keep the role.
  return start(fmt::format("{}; USE {}; ", basic_settings(settings(), flavour_),
                           quote_name(home_, Dialect::mysql)))["in_role"] == start_role_;
}

}  // namespace xatm::detail::mysql
