#include "resource/sql/mysql/write_watch.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "resource/sql/mysql/connection.hpp"

namespace xatm::detail::mysql {

void MysqlConnection::watch_writes() {
  wear_.watch = Watch{database_};
  wear_.changed = true;
}

void MysqlConnection::note_for_watch(const References& references) {
  if (wear_.watch) {
    wear_.watch->references.add(references);
  }
}

void MysqlConnection::return_to_watched_database() {
  if (const std::string& watched = wear_.watch.value().database; watched != database_) {
    script("USE `" + boost::replace_all_copy(watched, "`", "``") + "`");
  }
}

Written MysqlConnection::watched_writes() {
  Catalogue fresh{settings(), [this](const std::string& sql) { return ask_catalogue(sql); }};
  return fresh.written_by(wear_.watch.value().references, *this);
}

// Oracle's MySQL would show a transaction the catalogue as it was at its snapshot.
Result MysqlConnection::ask_catalogue(const std::string& sql) {
  return is_mariadb() ? ask(sql) : catalogue_.ask_apart(sql);
}

Result ask_catalogue(SqlConnection& connection, const std::string& sql) {
  return dynamic_cast<MysqlConnection&>(connection).ask_catalogue(sql);
}

void watch_writes(SqlConnection& connection) {
  dynamic_cast<MysqlConnection&>(connection).watch_writes();
}

void return_to_watched_database(SqlConnection& connection) {
  dynamic_cast<MysqlConnection&>(connection).return_to_watched_database();
}

Written watched_writes(SqlConnection& connection) {
  return dynamic_cast<MysqlConnection&>(connection).watched_writes();
}

}  // namespace xatm::detail::mysql
