#include "base/backlog.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <thread>

#include "base/entries.hpp"
#include "base/threads.hpp"
#include "base/time.hpp"
#include "log/log.hpp"

namespace xatm::bench {
namespace {

using namespace detail;

constexpr std::size_t preparers = 8;  // so that the servers share flushes

template <class Id>
Id id_in(const Rows& rows) {
  return static_cast<Id>(std::stoull(rows.at(0).at(0)));
}

std::string insert(std::size_t entry) {
  return fmt::format("INSERT INTO entry VALUES ({}, 'in doubt')", entry);
}

/// MariaDB ties a prepared branch to its session until that ends, so each needs its own.
std::string prepare_on_mysql(const Endpoint& endpoint, Xid xid, std::size_t entry) {
  MysqlSession session{endpoint};
  xid.session = id_in<SessionId>(session.run("SELECT CONNECTION_ID()"));
  std::string literal = fmt::format("'{}','{}'", to_string(xid.transaction), bqual(xid));
  session.run("XA START " + literal);
  session.run(insert(entry));
  session.run("XA END " + literal);
  session.run("XA PREPARE " + literal);
  return literal;
}

void require_room(const Site& site, std::size_t count) {
  const auto room =
      id_in<std::size_t>(PostgresSession{site.postgres}.run("SHOW max_prepared_transactions"));
  if (room < count) {
    throw std::runtime_error{
        fmt::format("{} prepared transactions are needed, but PostgreSQL takes only {}; use "
                    "scripts/bench, which raises max_prepared_transactions",
                    count, room)};
  }
}

/// MariaDB can acknowledge a commit and lose it, if the branch's own session is still closing.
void await_closed_sessions(const Site& site) {
  constexpr Millis pause{150};  // innodb_trx is refreshed only after 100 ms without a reader
  const Deadline deadline = Clock::now() + std::chrono::minutes{1};
  MysqlSession mysql{site.mysql};
  do {
    if (Clock::now() > deadline) {
      throw std::runtime_error{"MySQL still has sessions in transactions; stop its other clients"};
    }
    std::this_thread::sleep_for(pause);
  } while (!mysql
                .run("SELECT id FROM information_schema.processlist "
                     "WHERE db = DATABASE() AND id <> CONNECTION_ID() UNION ALL "
                     "SELECT trx_mysql_thread_id FROM information_schema.innodb_trx "
                     "WHERE trx_mysql_thread_id <> 0")
                .empty());
}

}  // namespace

Backlog leave_backlog(const Site& site, std::size_t count) {
  require_room(site, count);
  create_entries(site);
  const auto log = site.create_log();
  const Log::Lease lease = log->open_epoch();
  const LogState outline = log->outline();
  std::map<std::string, DatabaseId> databases;
  for (const auto& [id, record] : outline.databases) {
    databases[record.resource] = id;
  }
  const DatabaseId on_mysql = databases.at(mysql_resource);
  const DatabaseId on_postgres = databases.at(postgres_resource);
  const auto id_of = [&](std::size_t entry) { return TxId{lease.owner, Sequence{entry + 1}}; };

  Backlog backlog{std::vector<std::string>(count), std::vector<std::string>(count)};
  std::vector<ServerXid> numbers(count);
  in_parallel(preparers, [&](std::size_t first) {
    PostgresSession postgres{site.postgres};
    const auto session = id_in<SessionId>(postgres.run("SELECT pg_backend_pid()"));
    for (std::size_t entry = first; entry < count; entry += preparers) {
      backlog.mysql[entry] =
          prepare_on_mysql(site.mysql, {id_of(entry), on_mysql, {}, outline.writes}, entry);
      const Xid xid{id_of(entry), on_postgres, session, outline.writes};
      backlog.postgres[entry] = fmt::format("'{}'", to_string(xid));
      numbers[entry] = id_in<ServerXid>(
          postgres.run(fmt::format("BEGIN; {} RETURNING pg_current_xact_id()", insert(entry))));
      postgres.run("PREPARE TRANSACTION " + backlog.postgres[entry]);
    }
  });

  log->write([&](Records& records) {
    for (std::size_t entry = 0; entry < count; ++entry) {
      log->decide(records, id_of(entry),
                  {.label = fmt::format("entry {}", entry),
                   .began = wall_time(),
                   .participants = {{on_mysql, ServerXid{}, std::nullopt},
                                    {on_postgres, numbers[entry], std::nullopt}}});
    }
  });
  await_closed_sessions(site);
  return backlog;
}

}  // namespace xatm::bench
