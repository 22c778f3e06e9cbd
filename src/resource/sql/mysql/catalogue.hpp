#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "resource/sql/connection.hpp"
#include "resource/sql/mysql/write_watch.hpp"

namespace xatm::detail::mysql {

/// What a statement can do through the views, triggers and routines that it reaches.
struct Reach {
  bool changes_session = false;
  bool runs_routine = false;
  /// It writes a table that `unprotected_tables` lists.
  bool writes_unprotected = false;
};

/// Rows of database and table, for those without XA whose database meets a condition.
[[nodiscard]] std::string unsafe_tables_sql(std::string_view database_condition);

/// What one resource's catalogue says of the names in the job's SQL. A name is looked up when it is
/// first met, and again from time to time. That is done on a session of xatm's own, since a query
/// could disturb the caller's, unless the server has no room for one. Thread-safe.
class Catalogue {
 public:
  /// Runs a query outside any branch, with the job's own privileges.
  using Ask = std::function<Result(const std::string& sql)>;

  Catalogue(const ConnectionSettings& settings, Ask ask)
      : settings_{settings}, ask_{std::move(ask)} {}

  /// @throws Error  Errc::unsuitable_table if it can write a table that no rollback restores.
  [[nodiscard]] Reach admit(const References& references, SqlConnection& caller);

  /// Refuses text for a BIT column, where even a strict server would store the codes of its
  /// letters.
  /// @throws Error  Errc::conversion
  void admit(const Name& table, std::span<const Assignment> assignments,
             std::span<const Value> values, SqlConnection& caller);

  /// For a write to a table without transactions that was not foreseen, and that the server does
  /// not name. Returns whether every table that it could have been is listed.
  [[nodiscard]] bool excuses_unforeseen_write(SqlConnection& caller);

  /// Runs any query on xatm's own session.
  [[nodiscard]] Result ask_apart(const std::string& sql);

  [[nodiscard]] Written written_by(const References& references, SqlConnection& caller);

 private:
  struct Table {
    bool exists = false;
    Name name;  ///< As the catalogue spells it.
    bool is_view = false;
    std::optional<std::string> unsafe_engine;
    bool draws_on_sequence = false;
    std::vector<std::string> columns;
    std::vector<std::size_t> bit_columns;
    References view;
    std::vector<std::pair<Writes, References>> triggers;
  };
  struct Walk;

  [[nodiscard]] std::unique_lock<std::mutex> serve(SqlConnection& caller);
  Result ask(const std::string& sql);
  const Table& table(const Name& name);
  const std::optional<References>& routine(const Name& name);
  [[nodiscard]] bool is_built_in(const std::string& function);
  void walk(const References& references, Writes through_view, Walk& state);
  void walk_table(const Name& name, Writes writes, Walk& state);
  [[nodiscard]] std::optional<Error> misfit(const Name& name,
                                            std::span<const Assignment> assignments,
                                            std::span<const Value> values);
  void clear();

  const ConnectionSettings& settings_;
  Ask ask_;
  std::mutex mutex_;
  SqlConnection* caller_ = nullptr;  ///< Of whoever holds the mutex.
  bool server_is_full_ = false;
  std::map<Name, Table> tables_;
  std::map<Name, std::optional<References>> routines_;
  Deadline expires_{};
};

}  // namespace xatm::detail::mysql
