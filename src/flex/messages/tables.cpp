#include "flex/messages/tables.hpp"

#include <fmt/format.h>

#include "flex/rules.hpp"

namespace xatm::detail {
namespace {

/// A further unique index, for queries that name the column `on`.
struct MessageIndex {
  std::string_view on;
  std::string_view columns;
};

/// PostgreSQL's `seq`, since a sequence would change the writer's lastval(). Every insert moves it
/// on, so it orders all rows but those that are written at the same moment.
constexpr std::string_view wal_position = "(pg_current_wal_insert_lsn() - '0/0')::bigint";

constexpr MessageIndex by_ending{"ended_ms", "queue, ended_ms, id"};

std::vector<std::string> message_table(Dialect dialect, std::string_view name,
                                       std::string_view columns,
                                       std::initializer_list<MessageIndex> indexes = {}) {
  const bool mysql = dialect == Dialect::mysql;
  std::string body =
      fmt::format(fmt::runtime(columns), fmt::arg("blob", mysql ? "LONGBLOB" : "BYTEA"),
                  fmt::arg("key", mysql ? "VARBINARY(255)" : "BYTEA"),
                  fmt::arg("counter", mysql ? "AUTO_INCREMENT UNIQUE"
                                            : fmt::format("DEFAULT {}", wal_position)),
                  fmt::arg("tie", mysql ? "" : ", id"), fmt::arg("limit", limits::payload));
  std::vector<std::string> statements(1);
  for (const MessageIndex& index : indexes) {
    if (mysql) {
      body += fmt::format(", UNIQUE ({})", index.columns);
    } else {
      // The condition hides it from other queries. While the table is empty PostgreSQL finds it as
      // good as the primary key for a lookup by id, and then keeps that plan as the table grows.
      statements.push_back(fmt::format(
          "CREATE UNIQUE INDEX IF NOT EXISTS {0}_{1} ON {0} ({2}) WHERE {1} IS NOT NULL", name,
          index.on, index.columns));
    }
  }
  statements.front() =
      fmt::format("CREATE TABLE IF NOT EXISTS {} ({}){}", name, body,
                  mysql ? " ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin" : "");
  return statements;
}

}  // namespace

// The check is for triggers, which no code of ours stands in front of.
TableSet outbox_tables(Dialect dialect) {
  constexpr std::string_view columns =
      "owner VARCHAR(128) NOT NULL, seq BIGINT NOT NULL {counter}, id VARCHAR(64) NOT NULL, "
      "topic VARCHAR(255) NOT NULL, payload {blob} NOT NULL, delay_ms BIGINT NOT NULL DEFAULT 0, "
      "tries BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (owner, seq{tie}), "
      "CONSTRAINT xatm_payload_over_limit CHECK (OCTET_LENGTH(payload) <= {limit})";
  TableSet tables{"outbox", 2, message_table(dialect, "xatm_outbox", columns)};
  if (dialect == Dialect::postgres) {
    tables.upgrade = {fmt::format(
        "ALTER TABLE xatm_outbox ALTER seq DROP IDENTITY IF EXISTS, ALTER seq SET DEFAULT {}, "
        "DROP CONSTRAINT xatm_outbox_pkey, ADD PRIMARY KEY (owner, seq, id)",
        wal_position)};
  }
  return tables;
}

TableSet sent_tables(Dialect dialect) {
  constexpr std::string_view messages =
      "sender VARCHAR(400) NOT NULL, seq BIGINT NOT NULL, id VARCHAR(64) NOT NULL, "
      "topic VARCHAR(255) NOT NULL, payload {blob}, due_ms BIGINT NOT NULL DEFAULT 0, "
      "tries BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (sender, seq, id)";
  constexpr std::string_view groups =
      "sender VARCHAR(400) NOT NULL, topic VARCHAR(255) NOT NULL, name VARCHAR(100) NOT NULL, "
      "PRIMARY KEY (sender, topic, name)";
  return {"sent",
          1,
          {message_table(dialect, "xatm_sent", messages).front(),
           message_table(dialect, "xatm_sent_group", groups).front()}};
}

TableSet group_tables(Dialect dialect) {
  constexpr std::string_view columns =
      "queue VARCHAR(400) PRIMARY KEY, home VARCHAR(64) NOT NULL, "
      "pruning BIGINT NOT NULL DEFAULT 0, pruned_ms BIGINT NOT NULL DEFAULT 0";
  return {"group", 1, message_table(dialect, "xatm_group", columns)};
}

TableSet applied_tables(Dialect dialect) {
  constexpr std::string_view columns =
      "queue VARCHAR(400) NOT NULL, id VARCHAR(64) NOT NULL, place VARCHAR(64) NOT NULL, "
      "verdict SMALLINT NOT NULL, ended_ms BIGINT, sender VARCHAR(400) NOT NULL DEFAULT '', "
      "PRIMARY KEY (queue, id)";
  return {"applied",
          2,
          message_table(dialect, "xatm_applied", columns, {by_ending}),
          {fmt::format("ALTER TABLE xatm_applied ADD {}sender VARCHAR(400) NOT NULL DEFAULT ''",
                       dialect == Dialect::postgres ? "IF NOT EXISTS " : "")}};
}

TableSet notice_tables(Dialect dialect) {
  constexpr std::string_view columns =
      "queue VARCHAR(400) NOT NULL, id VARCHAR(64) PRIMARY KEY, notice_key {key}, "
      "payload {blob} NOT NULL, state SMALLINT NOT NULL, place VARCHAR(64), ended_ms BIGINT";
  return {"notice", 1,
          message_table(dialect, "xatm_notice", columns,
                        {by_ending, {"notice_key", "queue, notice_key"}})};
}

void insist_on_indexes(const Branch& branch) {
  if (dialect_of(branch) == Dialect::postgres) {
    // A query with no other plan, such as the check at commit, now looks dear enough to compile.
    branch.script(
        "SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off; SET LOCAL jit = off");
  }
}

std::int64_t table_time() {
  return std::chrono::floor<Millis>(wall_time()).time_since_epoch().count();
}

}  // namespace xatm::detail
