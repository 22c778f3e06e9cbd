#include "lessons/kit/cleanup.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <cstdio>
#include <thread>

#include "lessons/kit/clock.hpp"

namespace xatm::lessons {
namespace {

using bench::MysqlSession;
using bench::PostgresSession;

struct LibraryTable {
  const char* name;
  const char* rows_of_job;  // {0} is the job's name, and {1} its log's id
};

constexpr std::array<LibraryTable, 17> library_tables{{
    {"xatm_barrier", "log_id = {1}"},
    {"xatm_undo_table", "POSITION('{0}_' IN table_name) = 1"},
    {"xatm_undo_image", "POSITION(':{0}:' IN owner) > 0"},
    {"xatm_undo_lock", "POSITION(':{0}:' IN owner) > 0"},
    {"xatm_outbox", "POSITION('{0}/' IN owner) = 1"},
    {"xatm_sent", "POSITION('{0}/' IN sender) = 1"},
    {"xatm_sent_group", "POSITION('{0}/' IN sender) = 1"},
    {"xatm_group", "POSITION('{0}/' IN queue) = 1"},
    {"xatm_applied", "POSITION('{0}/' IN queue) = 1"},
    {"xatm_notice", "POSITION('{0}/' IN queue) = 1"},
    {"xatm_request_ticket", "job = '{0}'"},
    {"xatm_fence", "POSITION('{0}/' IN lock_key) = 1"},
    {"xatm_log", "job = '{0}'"},
    {"xatm_anchor", "name = '{0}'"},
    {"xatm_undo_session", nullptr},
    {"xatm_ticket", nullptr},
    {"xatm_format", nullptr},
}};

std::set<std::string> first_column(const bench::Rows& rows) {
  std::set<std::string> values;
  for (const auto& row : rows) {
    values.insert(row.at(0));
  }
  return values;
}

std::set<std::string> tables_in(MysqlSession& session) {
  return first_column(session.run("SHOW TABLES"));
}

std::set<std::string> tables_in(PostgresSession& session) {
  return first_column(
      session.run("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"));
}

std::vector<std::string> rollbacks_for(MysqlSession& session, const std::string& mark) {
  std::vector<std::string> statements;
  for (const auto& row : session.run("XA RECOVER")) {  // format, two lengths, and the two joined
    const std::string& xid = row.at(3);
    const std::size_t gtrid = std::stoul(row.at(1));
    if (xid.find(mark) != std::string::npos) {
      statements.push_back(fmt::format("XA ROLLBACK X'{}', X'{}', {}",
                                       boost::algorithm::hex(xid.substr(0, gtrid)),
                                       boost::algorithm::hex(xid.substr(gtrid)), row.at(0)));
    }
  }
  return statements;
}

std::vector<std::string> rollbacks_for(PostgresSession& session, const std::string& mark) {
  const auto statements = first_column(session.run(
      fmt::format("SELECT 'ROLLBACK PREPARED ' || quote_literal(gid) FROM pg_prepared_xacts "
                  "WHERE database = current_database() AND POSITION('{}' IN gid) > 0",
                  mark)));
  return {statements.begin(), statements.end()};
}

template <class Session>
void roll_back_prepared(Session& session, const std::string& job) {
  const Stopwatch stopwatch;
  for (std::vector<std::string> left; !(left = rollbacks_for(session, job + ':')).empty();) {
    try {
      session.run(left.front());
    } catch (const std::runtime_error&) {
      // A branch cannot be finished until the server has noticed that its session has gone.
      if (stopwatch.elapsed() > Seconds{10}) {
        throw;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
    }
  }
}

void drop_table(MysqlSession& session, const std::string& table) {
  session.run("DROP TABLE " + table);
}

/// The functions of the library's triggers would outlast the table.
void drop_table(PostgresSession& session, const std::string& table) {
  const auto functions = first_column(session.run(
      fmt::format("SELECT tgfoid::regprocedure FROM pg_trigger WHERE tgrelid = '{}'::regclass "
                  "AND starts_with(tgfoid::regproc::text, 'xatm_')",
                  table)));
  session.run("DROP TABLE " + table);
  for (const std::string& function : functions) {
    session.run("DROP FUNCTION " + function);
  }
}

template <class Session>
void remove_job_from(Session session, const std::string& job) {
  roll_back_prepared(session, job);
  const std::set<std::string> tables = tables_in(session);
  const bench::Rows anchor =
      tables.contains("xatm_anchor")
          ? session.run(fmt::format("SELECT log_id FROM xatm_anchor WHERE name = '{}'", job))
          : bench::Rows{};
  for (const LibraryTable& table : library_tables) {
    if (!anchor.empty() && table.rows_of_job != nullptr && tables.contains(table.name)) {
      const std::uint64_t log_id = std::stoull(anchor[0].at(0), nullptr, 36);
      session.run(fmt::format("DELETE FROM {} WHERE {}", table.name,
                              fmt::format(fmt::runtime(table.rows_of_job), job, log_id)));
    }
  }
  for (const std::string& table : tables) {
    if (table.starts_with(job + '_')) {
      drop_table(session, table);
    }
  }
}

template <class Session>
void remove_new_tables(Session session, const std::set<std::string>& before) {
  const std::set<std::string> now = tables_in(session);
  if (now.contains("xatm_anchor") && !session.run("SELECT 1 FROM xatm_anchor").empty()) {
    return;
  }
  for (const LibraryTable& table : library_tables) {
    if (now.contains(table.name) && !before.contains(table.name)) {
      drop_table(session, table.name);
    }
  }
}

template <class Work>
void or_complain(const Endpoint& endpoint, const Work& work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tables may be left in the database %s: %s\n", endpoint.database.c_str(),
                 error.what());
  }
}

template <class Session>
void drop_database(Endpoint endpoint, const char* another, const char* options) {
  const std::string name = std::exchange(endpoint.database, another);
  Session{endpoint}.run(fmt::format("DROP DATABASE {} {}", name, options));
}

}  // namespace

void remove_job(const Databases& databases, const std::string& job) noexcept {
  or_complain(databases.mysql, [&] { remove_job_from(MysqlSession{databases.mysql}, job); });
  or_complain(databases.postgres,
              [&] { remove_job_from(PostgresSession{databases.postgres}, job); });
}

TableNames TableNames::of(const Databases& databases) {
  MysqlSession mysql{databases.mysql};
  PostgresSession postgres{databases.postgres};
  return {tables_in(mysql), tables_in(postgres)};
}

void remove_library_tables(const Databases& databases, const TableNames& before) noexcept {
  or_complain(databases.mysql,
              [&] { remove_new_tables(MysqlSession{databases.mysql}, before.mysql); });
  or_complain(databases.postgres,
              [&] { remove_new_tables(PostgresSession{databases.postgres}, before.postgres); });
}

void drop_databases(const Databases& databases) noexcept {
  or_complain(databases.mysql, [&] { drop_database<MysqlSession>(databases.mysql, "mysql", ""); });
  or_complain(databases.postgres,
              [&] { drop_database<PostgresSession>(databases.postgres, "postgres", "(FORCE)"); });
}

}  // namespace xatm::lessons
