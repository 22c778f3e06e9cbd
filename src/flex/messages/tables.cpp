#include "flex/messages/tables.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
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
/// PostgreSQL's `tries`, since positions of two systems cannot be compared.
constexpr std::string_view system_id = "(pg_control_system()).system_identifier";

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
                  fmt::arg("origin", mysql ? "0" : system_id), fmt::arg("tie", mysql ? "" : ", id"),
                  fmt::arg("limit", limits::payload));
  std::vector<std::string> statements(1);
  for (const MessageIndex& index : indexes) {
    if (mysql) {
      body += fmt::format(", UNIQUE by_{} ({})", index.on, index.columns);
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
      "tries BIGINT NOT NULL DEFAULT {origin}, msg_key {key} NOT NULL DEFAULT '', "
      "PRIMARY KEY (owner, seq{tie}), "
      "CONSTRAINT xatm_payload_over_limit CHECK (OCTET_LENGTH(payload) <= {limit})";
  return {
      "outbox",
      2,
      message_table(dialect, "xatm_outbox", columns),
      {dialect == Dialect::mysql
           ? "ALTER TABLE xatm_outbox ADD msg_key VARBINARY(255) NOT NULL DEFAULT ''"
           : fmt::format("ALTER TABLE xatm_outbox ALTER seq DROP IDENTITY IF EXISTS, ALTER seq "
                         "SET DEFAULT {}, ALTER tries SET DEFAULT {}, DROP CONSTRAINT "
                         "xatm_outbox_pkey, ADD PRIMARY KEY (owner, seq, id), ADD IF NOT EXISTS "
                         "msg_key BYTEA NOT NULL DEFAULT ''",
                         wal_position, system_id)}};
}

// A row came from elsewhere if another system marked it, or if its position lies ahead, as on an
// older copy of the same system. The mark has no index, so it is looked for once on each system.
std::string restore_check(Dialect dialect, std::string_view owner, std::int64_t checked_system) {
  return dialect == Dialect::mysql
             ? "FALSE, 0"
             : fmt::format(
                   "(SELECT max(seq) FROM xatm_outbox WHERE owner = '{0}') > (SELECT {1}) OR "
                   "(SELECT {2}) <> {3} AND EXISTS (SELECT FROM xatm_outbox WHERE owner = '{0}' "
                   "AND tries NOT IN (0, (SELECT {2}))), (SELECT {2})",
                   owner, wal_position, system_id, checked_system);
}

// Rows that were written no later than such a row came with it, and those that have been posted
// since the restore did not.
void put_restored_rows_first(const Branch& branch, const std::string& owner) {
  branch.exec(
      fmt::format(
          "UPDATE xatm_outbox SET seq = seq - (1::bigint << 56), tries = (SELECT {1}) WHERE "
          "owner = $1 AND age(xmin) >= (SELECT min(age(xmin)) FROM xatm_outbox WHERE "
          "owner = $1 AND (seq > (SELECT {0}) OR tries NOT IN (0, (SELECT {1}))))",
          wal_position, system_id),
      owner);
}

TableSet sent_tables(Dialect dialect) {
  constexpr std::string_view messages =
      "sender VARCHAR(400) NOT NULL, seq BIGINT NOT NULL, id VARCHAR(64) NOT NULL, "
      "topic VARCHAR(255) NOT NULL, payload {blob}, due_ms BIGINT NOT NULL DEFAULT 0, "
      "tries BIGINT NOT NULL DEFAULT 0, msg_key {key} NOT NULL DEFAULT '', "
      "PRIMARY KEY (sender, seq, id)";
  constexpr std::string_view groups =
      "sender VARCHAR(400) NOT NULL, topic VARCHAR(255) NOT NULL, name VARCHAR(100) NOT NULL, "
      "PRIMARY KEY (sender, topic, name)";
  constexpr std::string_view relays =
      "owner VARCHAR(128) PRIMARY KEY, id VARCHAR(64) NOT NULL, seq BIGINT NOT NULL";
  constexpr std::string_view unconfirmed =
      "owner VARCHAR(128) NOT NULL, topic VARCHAR(255) NOT NULL, seq BIGINT NOT NULL, "
      "id VARCHAR(64) NOT NULL, msg_key {key} NOT NULL, payload {blob} NOT NULL, "
      "PRIMARY KEY (owner, topic, seq, id)";
  return {"sent",
          1,
          {message_table(dialect, "xatm_sent", messages).front(),
           message_table(dialect, "xatm_sent_group", groups).front(),
           message_table(dialect, "xatm_relay", relays).front(),
           message_table(dialect, "xatm_unconfirmed", unconfirmed).front()}};
}

TableSet inbox_tables(Dialect dialect) {
  constexpr std::string_view messages =
      "queue VARCHAR(400) NOT NULL, id VARCHAR(64) NOT NULL, sender VARCHAR(64) NOT NULL, "
      "seq BIGINT NOT NULL, line VARCHAR(64), turn BIGINT NOT NULL, due_us BIGINT, "
      "attempts BIGINT NOT NULL DEFAULT 0, lent SMALLINT NOT NULL DEFAULT 0, ended_ms BIGINT, "
      "objection SMALLINT NOT NULL, given_id {key} NOT NULL, msg_key {key} NOT NULL, "
      "payload {blob} NOT NULL, PRIMARY KEY (queue, id)";
  constexpr std::string_view lines =
      "queue VARCHAR(400) NOT NULL, line VARCHAR(64) NOT NULL, last_turn BIGINT NOT NULL, "
      "PRIMARY KEY (queue, line)";
  constexpr std::string_view senders =
      "queue VARCHAR(400) NOT NULL, sender VARCHAR(64) NOT NULL, settled BIGINT NOT NULL DEFAULT "
      "0, pruned BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (queue, sender)";
  TableSet tables{
      "inbox", 1,
      message_table(dialect, "xatm_inbox", messages,
                    {by_ending, {"due_us", "queue, due_us, id"}, {"line", "queue, line, turn"}})};
  tables.ddl.push_back(message_table(dialect, "xatm_inbox_key", lines).front());
  tables.ddl.push_back(message_table(dialect, "xatm_inbox_sender", senders).front());
  return tables;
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

void require_skip_locked(const LocalTransactions& local) {
  if (local.dialect() != Dialect::mysql) {
    return;
  }
  std::string version;
  local.run([&](const Branch& branch) {
    version = branch.query("SELECT VERSION()")[0][0].as<std::string>();
  });
  if (version.starts_with("10.5.")) {  // the only series without it that a Manager accepts
    throw Error{Errc::unsuitable_server,
                fmt::format("resource '{}' is version {}, and an outbox or inbox needs SKIP LOCKED",
                            local.name(), printable(version)),
                "upgrade to MariaDB 10.6 or later, or use half messages"};
  }
}

std::string ensure_home(const MessageContext& context, const Queue& queue) {
  context.local().ensure(group_tables(context.local().dialect()));
  std::string home;
  context.errand([&](const Branch& branch) {
    const std::string name = context.name_of(queue);
    std::ignore =
        insert_new(branch, "xatm_group (queue, home) VALUES (?, ?)", {name, new_message_id()});
    home =
        branch.query(context.local().sql("SELECT home FROM xatm_group WHERE queue = ?"), name)[0][0]
            .as<std::string>();
  });
  return home;
}

Error has_other_home(const MessageContext& context, const Queue& queue, std::string_view remedy) {
  return {Errc::config,
          fmt::format("group '{}' of topic '{}' applies its messages to another database than that "
                      "of resource '{}', and each would get only some",
                      queue.group, queue.topic, context.local().name()),
          fmt::format("give each database a group of its own; if the other is gone for good, {}",
                      remedy)};
}

void refuse_leftovers(const MessageContext& context, std::string_view rows, const std::string& name,
                      std::string_view broker) {
  context.errand([&](const Branch& branch) {
    if (!branch.query(context.local().sql(fmt::format("SELECT 1 FROM {} LIMIT 1", rows)), name)
             .empty()) {
      throw Error{Errc::config,
                  fmt::format("resource '{}' still has messages that were on their way through {}",
                              context.local().name(), broker),
                  fmt::format("run the outbox and its consumers on {} until {} is empty", broker,
                              rows.substr(0, rows.find(' ')))};
    }
  });
}

std::string text_in(const Value& bytes) { return std::string{as_text(bytes.as<Bytes>())}; }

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
