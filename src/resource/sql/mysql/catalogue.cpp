#include "resource/sql/mysql/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <set>

#include "base/text.hpp"
#include "resource/sql/refusals.hpp"

namespace xatm::detail::mysql {
namespace {

constexpr std::chrono::seconds shelf_life{10};
constexpr std::size_t longest_name = 256;  // in bytes; no server has a longer one

/// A condition on a table of information_schema, in the form that spares the server a scan.
std::string is_named(std::string_view database_column, std::string_view name_column,
                     const Name& name) {
  return fmt::format("{} = _utf8mb4 X'{}' AND {} = _utf8mb4 X'{}'", database_column,
                     to_hex(name.database), name_column, to_hex(name.name));
}

bool can_exist(const Name& name) {
  // Names are limited to the characters of up to three bytes, and comparing others is an error.
  const std::string both = name.database + name.name;
  return !name.name.empty() && both.size() <= 2 * longest_name && is_utf8(both) &&
         std::none_of(both.begin(), both.end(),
                      [](char byte) { return static_cast<unsigned char>(byte) >= 0xF0; });
}

/// A body that this account may not read could do anything to the session.
References read_body(const Value& body, const std::string& database) {
  References references;
  const auto text = body.as<std::optional<std::string>>().value_or("");
  references.changes_session = references.incomplete = text.empty();
  try {
    // The catalogue shows some bodies with the escapes of their strings taken out.
    for (const bool escapes : {false, true}) {
      for_each_statement(text, {Dialect::mysql, escapes},
                         [&](const Statement& statement) { references.add(statement, database); });
    }
  } catch (const Error&) {
    references.changes_session = references.incomplete = true;
  }
  return references;
}

References read_trigger(const std::string& name, const Value& body, const std::string& database) {
  // The undo log's are long, and write only its own tables.
  const bool known = name.starts_with("xatm_undo_");
  References references = known ? References{} : read_body(body, database);
  references.changes_session |= known;
  if (name.starts_with("xatm_")) {
    references.routines.clear();  // all are the server's own
  }
  return references;
}

}  // namespace

std::string unsafe_tables_sql(std::string_view database_condition) {
  return fmt::format(
      "SELECT t.table_schema, t.table_name FROM information_schema.tables t JOIN "
      "information_schema.engines e ON e.engine = t.engine WHERE t.table_schema {} AND e.xa <> "
      "'YES'",
      database_condition);
}

struct Catalogue::Walk {
  Reach reach;
  std::optional<Error> refusal;
  std::map<Name, Writes> tables;
  std::set<Name> routines;
  std::set<Name> unknown_functions;  ///< The server's own, or hidden from this account.
  bool incomplete = false;
};

std::unique_lock<std::mutex> Catalogue::serve(SqlConnection& caller) {
  std::unique_lock lock{mutex_};
  caller_ = &caller;
  return lock;
}

Result Catalogue::ask(const std::string& sql) {
  try {
    if (!server_is_full_) {
      return ask_(sql);
    }
  } catch (const Error& error) {
    server_is_full_ = is_server_full(error);
    if (!server_is_full_) {
      throw;
    }
  }
  return caller_->ask(sql);
}

const Catalogue::Table& Catalogue::table(const Name& name) {
  if (const auto known = tables_.find(name); known != tables_.end()) {
    return known->second;
  }
  const std::string is_it = is_named("table_schema", "table_name", name);
  const Result rows =
      !can_exist(name)
          ? Result{}
          : ask(fmt::format(
                "SELECT 'table', t.engine, (SELECT e.xa FROM information_schema.engines e WHERE "
                "e.engine = t.engine), t.table_schema, t.table_name FROM "
                "information_schema.tables t WHERE {0}; "
                "SELECT 'view', '', view_definition FROM information_schema.views WHERE {0}; "
                "SELECT 'trigger', event_manipulation, action_statement, trigger_name FROM "
                "information_schema.triggers WHERE {1}; "
                "SELECT data_type, column_name, column_default LIKE '%nextval(%' FROM "
                "information_schema.columns WHERE {0} ORDER BY ordinal_position",
                is_it, is_named("event_object_schema", "event_object_table", name)));
  Table found;
  found.name = name;
  for (const Row& row : rows) {
    const auto kind = row[0].as<std::string>();
    const auto subject = row[1].as<std::optional<std::string>>();
    if (kind == "table") {
      found.exists = true;
      found.name = {row[3].as<std::string>(), row[4].as<std::string>()};
      found.unsafe_engine = row[2] == Value{"YES"} ? std::nullopt : subject;  // a view has none
    } else if (kind == "view") {
      found.is_view = true;
      found.view = read_body(row[2], name.database);
    } else if (kind == "trigger") {
      const Writes other = subject == "UPDATE" ? updates : deletes;
      found.triggers.emplace_back(subject == "INSERT" ? inserts : other,
                                  read_trigger(row[3].as<std::string>(), row[2], name.database));
    } else {
      if (kind == "bit") {
        found.bit_columns.push_back(found.columns.size());
      }
      found.columns.push_back(subject.value());
      found.draws_on_sequence |= row[2] == Value{"1"};
    }
  }
  return tables_.emplace(name, std::move(found)).first->second;
}

const std::optional<References>& Catalogue::routine(const Name& name) {
  if (const auto known = routines_.find(name); known != routines_.end()) {
    return known->second;
  }
  const Result rows =
      !can_exist(name) ? Result{}
                       : ask("SELECT routine_definition FROM information_schema.routines WHERE " +
                             is_named("routine_schema", "routine_name", name));
  std::optional<References> bodies;  // a function and a procedure can share a name
  for (const Row& row : rows) {
    (bodies ? *bodies : bodies.emplace()).add(read_body(row[0], name.database));
  }
  return routines_.emplace(name, std::move(bodies)).first->second;
}

bool Catalogue::is_built_in(const std::string& function) {
  if (!boost::all(function, boost::is_alnum(std::locale::classic()) || boost::is_any_of("_"))) {
    return false;
  }
  try {
    ask(fmt::format("SELECT {}() FROM DUAL WHERE FALSE", function));
  } catch (const Error& error) {
    if (error.server_code() == "1305" || error.server_code() == "1370") {  // unknown, or forbidden
      return false;
    }
    if (error.code() != Errc::statement || error.transient()) {
      throw;
    }
  }
  return true;
}

void Catalogue::walk_table(const Name& name, Writes writes, Walk& state) {
  const auto [seen, is_new] = state.tables.try_emplace(name);
  if (!is_new && (seen->second | writes) == seen->second) {
    return;
  }
  seen->second |= writes;
  const Table& found = table(name);
  if (writes.any() && found.unsafe_engine &&
      !is_listed(settings_.config, name.database, name.name)) {
    state.refusal = unprotected_table(
        settings_.resource, name.name,
        fmt::format("its engine is {}, and no rollback undoes a write there", *found.unsafe_engine),
        "change it with ALTER TABLE ... ENGINE = InnoDB");
  }
  if (writes.any()) {  // one that is not in the catalogue is a temporary table, or a mistake
    state.reach.writes_unprotected |= found.unsafe_engine.has_value();
    state.reach.changes_session |= !found.exists || found.draws_on_sequence;
  }
  state.incomplete |= writes.any() && found.view.incomplete;
  walk(found.view, writes, state);
  for (const auto& [event, body] : found.triggers) {
    if ((event & writes).any()) {
      state.incomplete |= body.incomplete;
      walk(body, {}, state);
    }
  }
}

void Catalogue::walk(const References& references, Writes through_view, Walk& state) {
  state.reach.changes_session |= references.changes_session;
  for (const auto& [name, writes] : references.tables) {
    if (!name.name.starts_with("xatm_")) {
      walk_table(name, references.outermost.contains(name) ? writes | through_view : writes, state);
    }
  }
  for (const auto& [name, columns] : references.updated_columns) {
    const std::vector<std::string>& own = table(name).columns;
    if (std::find_first_of(own.begin(), own.end(), columns.begin(), columns.end(),
                           equal_but_for_case) != own.end()) {
      walk_table(name, updates, state);
    }
  }
  for (const Name& name : references.routines) {
    if (const auto& body = routine(name); body && state.routines.insert(name).second) {
      state.reach.runs_routine = state.reach.changes_session = true;
      state.incomplete |= body->incomplete;
      walk(*body, {}, state);
    } else if (!body && references.procedures.contains(name)) {
      state.incomplete = true;  // it is hidden from this account
    } else if (!body) {
      state.unknown_functions.insert(name);
    }
  }
}

void Catalogue::clear() {
  tables_.clear();
  routines_.clear();
  server_is_full_ = false;
  expires_ = Clock::now() + shelf_life;
}

bool Catalogue::excuses_unforeseen_write(SqlConnection& caller) {
  const auto lock = serve(caller);
  clear();  // a table's engine may have changed
  return !settings_.config.unprotected_tables.empty() &&
         std::ranges::all_of(
             ask(unsafe_tables_sql(
                 "NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')")),
             [&](const Row& row) {
               return is_listed(settings_.config, row[0].as<std::string>(),
                                row[1].as<std::string>());
             });
}

// Nothing is refused on the word of an old answer: the table may just have been put right.
Reach Catalogue::admit(const References& references, SqlConnection& caller) {
  const auto lock = serve(caller);
  if (Clock::now() >= expires_) {
    clear();
  }
  Walk state;
  walk(references, {}, state);
  if (state.refusal) {
    clear();
    state = {};
    walk(references, {}, state);
  }
  if (state.refusal) {
    throw Error{*state.refusal};
  }
  return state.reach;
}

Result Catalogue::ask_apart(const std::string& sql) {
  const std::lock_guard lock{mutex_};
  return ask_(sql);
}

Written Catalogue::written_by(const References& references, SqlConnection& caller) {
  const auto lock = serve(caller);
  Walk state;
  walk(references, {}, state);
  // The account can see any function that it may call itself.
  const bool runs_hidden = std::ranges::any_of(state.unknown_functions, [&](const Name& name) {
    return !references.routines.contains(name) && !is_built_in(name.name);
  });
  Written written{{}, references.incomplete || state.incomplete || runs_hidden};
  for (const auto& [name, writes] : state.tables) {
    if (const Table& found = table(name); writes.any() && !found.is_view) {
      written.tables.insert(found.name);
    }
  }
  return written;
}

std::optional<Error> Catalogue::misfit(const Name& name, std::span<const Assignment> assignments,
                                       std::span<const Value> values) {
  const Table& found = table(name);
  for (const std::size_t position : found.bit_columns) {
    const std::string& column = found.columns[position];
    for (const Assignment& one : assignments) {
      if ((one.column.empty() ? one.position == position
                              : equal_but_for_case(one.column, column)) &&
          one.value < values.size() &&
          std::holds_alternative<std::string>(values[one.value].variant())) {
        return Error{Errc::conversion,
                     fmt::format("the BIT column '{}' on resource '{}' was given text, and would "
                                 "hold the codes of its letters",
                                 printable(column), settings_.resource),
                     "pass an integer; for binary digits, write CAST(CONV(?, 2, 10) AS UNSIGNED)"};
      }
    }
  }
  return std::nullopt;
}

void Catalogue::admit(const Name& table, std::span<const Assignment> assignments,
                      std::span<const Value> values, SqlConnection& caller) {
  const auto lock = serve(caller);
  if (misfit(table, assignments, values)) {
    tables_.erase(table);
    if (const auto error = misfit(table, assignments, values)) {
      throw Error{*error};
    }
  }
}

}  // namespace xatm::detail::mysql
