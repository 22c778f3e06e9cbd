#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "base/text.hpp"
#include "flex/undo/catalog.hpp"
#include "resource/sql/mysql/write_watch.hpp"

namespace xatm::detail::undo {
namespace {

std::optional<Column::Kind> kind_of_mysql_type(std::string_view type) {
  using Kind = Column::Kind;
  const auto among = [&](std::initializer_list<std::string_view> types) {
    return std::find(types.begin(), types.end(), type) != types.end();
  };
  if (among({"tinyint", "smallint", "mediumint", "int", "bigint", "decimal"})) {
    return Kind::exact;
  }
  if (among({"float", "double"})) {
    return Kind::real;
  }
  if (among({"date", "time", "datetime", "year", "uuid", "inet4", "inet6"})) {
    return Kind::plain;
  }
  if (type.ends_with("text") || among({"char", "varchar", "enum", "set", "json"})) {
    return Kind::text;
  }
  if (type.ends_with("blob") || type.starts_with("geom") || type.starts_with("multi") ||
      among({"binary", "varbinary", "point", "linestring", "polygon"})) {
    return Kind::binary;
  }
  if (type == "timestamp") {
    return Kind::instant;
  }
  return type == "bit" ? std::optional{Kind::bits} : std::nullopt;
}

/// The catalog may compare names without regard to case, so the bytes are compared as well.
std::string is_table(std::string_view schema_column, std::string_view name_column,
                     const TableName& table) {
  return fmt::format("{0} = {3} AND {1} = {2} AND HEX({0}) = HEX({3}) AND HEX({1}) = HEX({2})",
                     schema_column, name_column, mysql_syntax().literal(table.name),
                     table.schema.empty() ? "DATABASE()" : mysql_syntax().literal(table.schema));
}

/// In the order in which they fire.
std::string triggers_sql(const TableName& table) {
  return fmt::format(
      "SELECT trigger_name, action_timing, LOWER(event_manipulation) FROM "
      "information_schema.triggers WHERE {} ORDER BY 2, 3, action_order",
      is_table("event_object_schema", "event_object_table", table));
}

void read_mysql_triggers(SqlConnection& connection, Shape& shape) {
  for (const Row& row : mysql::ask_catalogue(connection, triggers_sql(shape.table))) {
    if (shape.add_trigger(row[0].as<std::string>(), true) && row[1].as<std::string>() == "BEFORE") {
      // Ours must have the last word.
      const auto is_early = [&](const std::string& ours) {
        return ours.ends_with("_before_" + row[2].as<std::string>());
      };
      std::ranges::copy_if(shape.triggers, std::back_inserter(shape.idle_triggers), is_early);
      std::erase_if(shape.triggers, is_early);
    }
  }
}

/// MariaDB opens every table of the server for each of these queries, so the second is kept narrow.
void read_mysql_cascades(SqlConnection& connection, Shape& shape, const std::string& database) {
  for (const Row& key : mysql::ask_catalogue(
           connection,
           fmt::format(
               "SELECT constraint_name, constraint_schema, table_name, delete_rule NOT IN {0}, "
               "update_rule NOT IN {0} FROM information_schema.referential_constraints WHERE {1} "
               "AND "
               "NOT (update_rule IN {0} AND delete_rule IN {0}) ORDER BY 2, 3, 1",
               "('RESTRICT', 'NO ACTION')",
               is_table("unique_constraint_schema", "referenced_table_name", shape.table)))) {
    const TableName child{key[1].as<std::string>(), key[2].as<std::string>()};
    const auto name = key[0].as<std::string>();
    for (const Row& pair :
         mysql::ask_catalogue(connection, fmt::format("SELECT column_name, referenced_column_name "
                                                      "FROM information_schema.key_column_usage "
                                                      "WHERE {} AND constraint_name = {} AND "
                                                      "referenced_column_name IS NOT NULL ORDER BY "
                                                      "ordinal_position",
                                                      is_table("table_schema", "table_name", child),
                                                      mysql_syntax().literal(name)))) {
      shape.add_cascade({name,
                         child,
                         child == TableName{database, shape.table.name},
                         key[3].as<bool>(),
                         key[4].as<bool>(),
                         {{pair[0].as<std::string>(), pair[1].as<std::string>()}}});
    }
  }
}

/// The catalog leaves out the keys of tables on which the account has no grant. InnoDB's own list
/// has them all, but takes PROCESS.
void object_to_hidden_cascades(SqlConnection& connection, Shape& shape, const std::string& database,
                               bool is_mariadb) {
  const auto spell = [&](const std::string& name) {
    const std::string text = mysql_syntax().literal(name);
    return fmt::format("CAST({} AS BINARY)",
                       is_mariadb ? "CONVERT(" + text + " USING filename)" : text);
  };
  try {
    const Result all = mysql::ask_catalogue(
        connection, fmt::format("SELECT COUNT(*) FROM information_schema.{} WHERE type & 15 AND "
                                "CAST(ref_name AS BINARY) = "
                                "CONCAT({}, '/', {})",
                                is_mariadb ? "innodb_sys_foreign" : "innodb_foreign",
                                spell(database), spell(shape.table.name)));
    if (all[0][0].as<std::size_t>() > shape.cascades.size()) {
      shape.object("has a cascading foreign key from a table that is hidden from this account",
                   "grant it SELECT and REFERENCES on the tables that refer to this one");
    }
  } catch (const Error& error) {
    if (error.server_code() != "1227" && error.server_code() != "1109") {  // denied, or turned off
      throw;
    }
    shape.objection_to_new_work =
        Objection{"may have a cascading foreign key from a table that is hidden from this account",
                  "GRANT PROCESS ON *.* to it, and leave InnoDB's information_schema tables on"};
  }
}

void read_mysql_columns(SqlConnection& connection, Shape& shape) {
  const Result indexed =
      mysql::ask_catalogue(connection,
                           "SELECT column_name, COALESCE(sub_part, 0), index_name = 'PRIMARY' FROM "
                           "information_schema.statistics WHERE " +
                               is_table("table_schema", "table_name", shape.table));
  for (const Row& row : mysql::ask_catalogue(
           connection,
           fmt::format(
               "SELECT column_name, column_type, data_type, COALESCE(generation_expression, '') <> "
               "'', "
               "COALESCE(character_set_name, 'utf8mb4'), COALESCE(collation_name, 'utf8mb4_bin'), "
               "LOWER(extra) LIKE '%on update%' FROM "
               "information_schema.columns WHERE {} ORDER BY ordinal_position",
               is_table("table_schema", "table_name", shape.table)))) {
    Column column{row[0].as<std::string>(), row[1].as<std::string>()};
    const auto kind = kind_of_mysql_type(row[2].as<std::string>());
    if (!kind) {
      shape.object(fmt::format("has the column '{}' of the type {}, which no image can hold",
                               printable(column.name), printable(column.type)),
                   "move that column to a table of its own");
    }
    column.kind = kind.value_or(Column::Kind::binary);
    column.filled = row[3].as<bool>() ? Column::Filled::by_expression : Column::Filled::by_user;
    column.charset = row[4].as<std::string>();
    column.collation = row[5].as<std::string>();
    column.stamped = row[6].as<bool>();
    for (const Row& part : indexed) {
      column.referable |= part[0] == row[0];
      if (part[0] == row[0] && part[2].as<bool>()) {
        column.in_key = true;
        column.key_prefix = part[1].as<std::size_t>();
      }
    }
    shape.add_column(std::move(column));
  }
}

}  // namespace

std::optional<Shape> describe_on_mysql(SqlConnection& connection, const TableName& table) {
  // MariaDB's catalog silently leaves out a table that another session is altering. This waits for
  // that, and keeps any further change off until the transaction ends.
  try {
    connection.ask(fmt::format("SELECT 1 FROM {} LIMIT 0", mysql_syntax().qualify(table)));
  } catch (const Error& error) {
    const std::string& code = error.server_code();
    if (code == "1146" || code == "1049" || code == "1102" || code == "1103") {  // no such name
      return std::nullopt;
    }
    throw;
  }
  const Result kind = mysql::ask_catalogue(
      connection,
      "SELECT table_type = 'BASE TABLE', COALESCE(engine, '') = 'InnoDB', table_schema, "
      "DATABASE(), VERSION() LIKE '%MariaDB%' "
      "FROM "
      "information_schema.tables WHERE " +
          is_table("table_schema", "table_name", table));
  if (kind.empty()) {
    return std::nullopt;
  }
  const auto database = kind[0][2].as<std::string>();
  const auto home = kind[0][3].as<std::string>();
  Shape shape{{database == home ? "" : database, table.name}, home};
  if (!kind[0][0].as<bool>()) {
    shape.object("is a view, a sequence or a versioned table", "enrol ordinary tables only");
    return shape;
  }
  shape.glance = glance_on_mysql(connection, table);
  if (!kind[0][1].as<bool>()) {
    shape.object("does not use InnoDB, so a row and its image could not commit together",
                 "ALTER TABLE ... ENGINE = InnoDB");
  }
  read_mysql_columns(connection, shape);
  shape.require_key();
  read_mysql_cascades(connection, shape, database);
  object_to_hidden_cascades(connection, shape, database, kind[0][4].as<bool>());
  read_mysql_triggers(connection, shape);
  return shape;
}

std::string glance_on_mysql(SqlConnection& connection, const TableName& table) {
  std::string text;
  try {
    text = connection.ask("SHOW CREATE TABLE " + mysql_syntax().qualify(table))[0][1]
               .as<std::string>();
  } catch (const Error& error) {
    if (!is_bad_sql(error)) {
      throw;
    }
    return "";
  }
  // The next automatic key is no part of the shape.
  if (const auto next = text.find(" AUTO_INCREMENT=", text.rfind("\n) ENGINE="));
      next != std::string::npos) {
    text.erase(next, text.find(' ', next + 1) - next);
  }
  for (const Row& row : mysql::ask_catalogue(connection, triggers_sql(table))) {
    text += '\n' + row[0].as<std::string>();
  }
  return text;
}

std::vector<TableName> written_on_mysql(SqlConnection& connection) {
  const mysql::Written written = mysql::watched_writes(connection);
  if (written.incomplete) {
    throw Error{
        Errc::unsuitable_table,
        fmt::format("a branch on resource '{}' made writes that left no images for the undo "
                    "log, and ran SQL that xatm cannot read: on a lent handle, through "
                    "EXECUTE, or in a routine or view that is hidden from this account",
                    connection.resource()),
        "enrol every table that it writes, and send that SQL through the Branch or let the "
        "account read it"};
  }
  std::vector<TableName> tables;
  tables.reserve(written.tables.size());
  for (const mysql::Name& table : written.tables) {
    tables.push_back({table.database, table.name});
  }
  return tables;
}

}  // namespace xatm::detail::undo
