#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "flex/undo/catalog.hpp"

namespace xatm::detail::undo {
namespace {

/// The id of the relation of exactly that name, or NULL.
std::string postgres_relation(const TableName& table) {
  // A name that is too long would be cut short, and find another table.
  const Syntax& syntax = postgres_syntax();
  return fmt::format(
      "(SELECT oid FROM pg_class WHERE oid = to_regclass({}) AND relname::text = {})",
      syntax.literal(syntax.qualify(table)), syntax.literal(table.name));
}

/// An array of the relation and its partitions.
std::string with_partitions(const std::string& relation) {
  return fmt::format(
      "ARRAY(SELECT {0}::oid UNION SELECT relid::oid FROM pg_partition_tree({0}::oid))", relation);
}

/// The transaction's snapshot may still show a trigger that has gone. That function does not.
constexpr std::string_view trigger_stands = "pg_get_triggerdef(oid) IS NOT NULL";

/// Whether the account might set session_replication_role, under which only ALWAYS triggers fire.
constexpr std::string_view may_act_as_replica =
    "current_setting('is_superuser')::bool OR EXISTS (SELECT FROM pg_shdepend WHERE dbid = 0 AND "
    "classid = to_regclass('pg_parameter_acl'))";

void read_postgres_cascades(SqlConnection& connection, Shape& shape, const std::string& relation) {
  for (const Row& row : connection.ask(fmt::format(
           "SELECT k.conname, n.nspname, c.relname, c.oid = {0}, k.confdeltype NOT IN ('a', 'r'), "
           "k.confupdtype NOT IN ('a', 'r'), theirs.attname, ours.attname, "
           "row_security_active(c.oid) FROM pg_constraint k "
           "JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace "
           "CROSS JOIN unnest(k.conkey, k.confkey) p(theirs, ours) JOIN pg_attribute theirs ON "
           "theirs.attrelid = k.conrelid AND theirs.attnum = p.theirs JOIN pg_attribute ours ON "
           "ours.attrelid = k.confrelid AND ours.attnum = p.ours WHERE k.contype = 'f' AND "
           "k.conparentid = 0 AND k.confrelid = ANY({1}) AND NOT (k.confupdtype IN ('a', 'r') AND "
           "k.confdeltype IN ('a', 'r')) ORDER BY k.oid",
           relation, with_partitions(relation)))) {
    if (row[8].as<bool>()) {
      shape.object(fmt::format("cascades to '{}', whose row security could hide the rows reached",
                               printable(row[2].as<std::string>())),
                   "make that key RESTRICT, or give the account BYPASSRLS");
    }
    shape.add_cascade({row[0].as<std::string>(),
                       {row[1].as<std::string>(), row[2].as<std::string>()},
                       row[3].as<bool>(),
                       row[4].as<bool>(),
                       row[5].as<bool>(),
                       {{row[6].as<std::string>(), row[7].as<std::string>()}}});
  }
}

bool is_referred_to(const Shape& shape, const std::string& column) {
  return std::ranges::any_of(shape.cascades, [&](const Cascade& cascade) {
    return std::ranges::any_of(cascade.columns,
                               [&](const auto& pair) { return pair.second == column; });
  });
}

void read_postgres_columns(SqlConnection& connection, Shape& shape, const std::string& relation) {
  for (const Row& row : connection.ask(fmt::format(
           "SELECT a.attname, format_type(a.atttypid, a.atttypmod), a.attgenerated <> '', "
           "a.attidentity = 'a', COALESCE(a.attnum = ANY(k.conkey), false), "
           "COALESCE(c.collname, '') FROM pg_attribute a LEFT JOIN pg_constraint k ON k.conrelid = "
           "a.attrelid AND k.contype = 'p' LEFT JOIN pg_collation c ON c.oid = a.attcollation "
           "WHERE a.attrelid = {} AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum",
           relation))) {
    Column column{row[0].as<std::string>(), row[1].as<std::string>()};
    if (row[2].as<bool>()) {
      column.filled = Column::Filled::by_expression;
    } else if (row[3].as<bool>()) {
      column.filled = Column::Filled::by_identity;
    }
    column.in_key = row[4].as<bool>();
    column.collation = row[5].as<std::string>();
    column.referable = is_referred_to(shape, column.name);
    if (column.in_key && (column.type == "money" || column.type.starts_with("bit") ||
                          column.type == "tsvector" || column.type == "tsquery")) {
      shape.object(fmt::format("has a key of the type {}, which cannot be hashed to name a lock",
                               printable(column.type)),
                   "give it another primary key");
    }
    shape.add_column(std::move(column));
  }
}

}  // namespace

std::optional<Shape> describe_on_postgres(SqlConnection& connection, const TableName& table) {
  std::string glance = glance_on_postgres(connection, table);
  const Result found = connection.ask(
      "SELECT c.oid::text, NOT c.relispartition AND (c.relkind = 'p' OR (c.relkind = 'r' AND NOT "
      "EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent)))), c.relpersistence = "
      "'p', c.relrowsecurity OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid), EXISTS "
      "(SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND condeferrable), "
      "pg_table_is_visible(c.oid), current_schema() FROM pg_class c WHERE c.oid = " +
      postgres_relation(table));
  if (found.empty()) {
    return std::nullopt;
  }
  const Row& kind = found[0];
  const auto relation = kind[0].as<std::string>();
  Shape shape{{kind[5].as<bool>() ? "" : table.schema, table.name},
              kind[6].as<std::string>(),
              std::move(glance)};
  if (!kind[1].as<bool>()) {
    shape.object("is a view or a partition, or takes part in inheritance",
                 "enrol ordinary tables, and a partitioned table as a whole");
  }
  if (!kind[2].as<bool>()) {
    shape.object("is unlogged, so a crash would empty it", "ALTER TABLE ... SET LOGGED");
  }
  if (kind[3].as<bool>()) {
    shape.object("has rules or row security, which could hide or divert a row that is put back",
                 "use XA or a saga for this table");
  }
  if (kind[4].as<bool>()) {
    shape.object("has a deferrable primary key, which two rows can share for a while",
                 "make the key NOT DEFERRABLE");
  }
  read_postgres_cascades(connection, shape, relation);
  read_postgres_columns(connection, shape, relation);
  shape.require_key();
  for (const Row& row : connection.ask(fmt::format(
           "SELECT tgname, bool_and(tgenabled = 'A' OR tgenabled = 'O' AND NOT ({})) FROM "
           "pg_trigger WHERE (NOT tgisinternal OR tgconstraint = 0) AND tgrelid = ANY({}) AND {} "
           "GROUP BY 1",
           may_act_as_replica, with_partitions(relation), trigger_stands))) {
    shape.add_trigger(row[0].as<std::string>(), row[1].as<bool>());
  }
  return shape;
}

std::string glance_on_postgres(SqlConnection& connection, const TableName& table) {
  // A catalog row's xmin changes whenever the row does. A foreign key has triggers at both ends.
  const Syntax& syntax = postgres_syntax();
  const std::string relation =
      fmt::format("to_regclass({})", syntax.literal(syntax.qualify(table)));
  return connection
      .ask(fmt::format(
          "SELECT concat((SELECT string_agg(concat(attrelid, ' ', xmin), ' ' ORDER BY attnum) FROM "
          "pg_attribute WHERE attnum > 0 AND attrelid = {0}), ';', (SELECT string_agg(concat(oid, "
          "' ', xmin), ' ' ORDER BY oid) FROM pg_trigger WHERE tgrelid = ANY({1}) AND {2}), "
          "(SELECT "
          "concat(relrowsecurity, relhasrules, relhassubclass) FROM pg_class WHERE oid = {0}))",
          relation, with_partitions(relation), trigger_stands))[0][0]
      .as<std::string>();
}

std::vector<TableName> written_on_postgres(SqlConnection& connection, Tally catalog_writes) {
  const auto refusal = [&](std::string_view what, std::string remedy) {
    return Error{Errc::unsuitable_table,
                 fmt::format("a branch on resource '{}' {}, which the undo log cannot undo",
                             connection.resource(), what),
                 std::move(remedy)};
  };
  std::vector<TableName> tables;
  bool has_temporary = false;
  bool holds_whole_table = false;
  for (const Row& row : connection.ask(
           "SELECT l.mode = 'RowExclusiveLock', c.relpersistence = 't', n.nspname, c.relname FROM "
           "pg_locks l LEFT JOIN pg_class c ON c.oid = "
           "COALESCE(pg_partition_root(l.relation)::oid, "
           "l.relation) LEFT JOIN pg_namespace n ON n.oid = c.relnamespace WHERE l.pid = "
           "pg_backend_pid() AND l.locktype = 'relation' AND l.mode NOT IN ('AccessShareLock', "
           "'RowShareLock') AND l.relation >= 16384 AND (c.oid IS NULL OR c.relkind IN ('r', 'p', "
           "'f', 'm'))")) {
    if (row[3].is_null()) {
      throw refusal("has dropped a table, or written one that was made after it began",
                    "change the schema outside runs, and enrol every table that they write; a "
                    "temporary table needs no DROP");
    }
    if (row[1].as<bool>()) {
      has_temporary = true;
    } else if (row[0].as<bool>()) {
      tables.push_back({row[2].as<std::string>(), row[3].as<std::string>()});
    } else {
      holds_whole_table = true;
    }
  }
  // A temporary table has rows in the catalog too, and goes with the transaction.
  if (catalog_writes >= lasting_catalog_write ||
      (catalog_writes != 0 && (!has_temporary || holds_whole_table))) {
    throw refusal("has changed the schema or a large object, or run TRUNCATE",
                  "do that outside runs; DELETE can be undone");
  }
  return tables;
}

}  // namespace xatm::detail::undo
