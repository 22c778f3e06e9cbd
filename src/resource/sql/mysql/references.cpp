#include "resource/sql/mysql/references.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"

namespace xatm::detail::mysql {
namespace {

/// A table in a FROM clause, or in the head of an UPDATE.
struct TableUse {
  std::size_t index = 0;
  Name table;
  std::string alias;
  bool in_subquery = false;
};

bool is_modifier(const Token& token) {
  return token.is({"LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE"});
}

/// Whether the word at `index` is this verb, and not a function, a column or part of a clause.
bool is_verb(const Statement& statement, std::size_t index, Keywords verbs) {
  if (!statement[index].is(verbs) || statement[index - 1].is({"KEY", "ON", "OR", ".", "@"})) {
    return false;
  }
  // SELECT ... FOR UPDATE, as against SET STATEMENT ... FOR UPDATE.
  return !statement[index - 1].is({"FOR"}) ||
         std::none_of(statement.tokens.begin(), statement.tokens.begin() + static_cast<long>(index),
                      [](const Token& token) { return token.is({"SELECT"}); });
}

/// Moves `index` past the name.
Name read_name(const Statement& statement, std::size_t& index, const std::string& database) {
  if (statement[index + 1].is({"."}) && statement[index + 2].is_name()) {
    index += 3;
    return {statement[index - 3].unquoted(), statement[index - 1].unquoted()};
  }
  return {database, statement[index++].unquoted()};
}

std::vector<TableUse> table_uses(const Statement& statement, const std::string& database) {
  struct Nesting {
    bool lists_tables = false;
    bool in_subquery = false;
  };
  std::vector<TableUse> uses;
  std::vector<Nesting> levels(1);
  bool expected = false;
  for (std::size_t index = 0; index < statement.size(); ++index) {
    const Token& token = statement[index];
    if (token.is({"("})) {
      levels.push_back({expected, levels.back().in_subquery});
    } else if (token.is({")"}) && levels.size() > 1) {
      levels.pop_back();
      expected = false;
    } else if (token.is({"FROM", "JOIN", "STRAIGHT_JOIN"}) ||
               is_verb(statement, index, {"UPDATE"}) ||
               (token.is({"USING"}) && !statement[index + 1].is({"("}))) {
      expected = levels.back().lists_tables = true;
    } else if (token.is({"SELECT", "WITH", "VALUES", "SET", "WHERE", "GROUP", "ORDER", "LIMIT",
                         "INTO", "UPDATE", "RETURNING", "WINDOW"})) {
      expected = levels.back().lists_tables = false;
      levels.back().in_subquery |= levels.size() > 1;
    } else if (expected && token.is_name() && !is_modifier(token)) {
      std::size_t next = index;
      TableUse use{index, read_name(statement, next, database), {}, levels.back().in_subquery};
      next += statement[next].is({"AS"}) ? 1 : 0;
      use.alias = statement[next].is_name() ? statement[next].unquoted() : "";
      uses.push_back(std::move(use));
      expected = false;
    } else if (!is_modifier(token)) {
      expected = token.is({","}) && levels.back().lists_tables;
    }
  }
  return uses;
}

std::size_t find_word(const Statement& statement, std::size_t from, Keywords words) {
  std::size_t index = from;
  while (index < statement.size() &&
         (statement[index].depth != statement[from].depth || !statement[index].is(words))) {
    ++index;
  }
  return index;
}

/// An UPDATE or DELETE lists its tables in `[begin, end)`. It changes those called `targets` and
/// those that have one of `columns`, or if it does not say, any of them.
struct Head {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::vector<std::string> targets{};
  std::vector<std::string> columns{};
};

Head head_of_update(const Statement& statement, std::size_t verb) {
  Head head{verb, find_word(statement, verb, {"SET"})};
  for (std::size_t at = head.end; statement[at].is({"SET", ","});) {
    const std::size_t equals = find_word(statement, at, {"=", ":"});
    if (statement[equals - 2].is({"."})) {
      head.targets.push_back(statement[equals - 3].unquoted());
    } else {
      head.columns.push_back(statement[equals - 1].unquoted());
    }
    at = find_word(statement, equals, {",", "WHERE", "ORDER"});
  }
  return head;
}

Head head_of_delete(const Statement& statement, std::size_t verb) {
  const std::size_t joined = find_word(statement, verb, {"USING"});
  const bool is_using = joined < statement.size() && !statement[joined + 1].is({"("});
  Head head{is_using ? joined : find_word(statement, verb, {"FROM"}),
            find_word(statement, verb, {"WHERE"})};
  for (std::size_t index = verb + 1; index < head.begin; ++index) {
    const Token& token = statement[index];
    if (token.is_name() && !is_modifier(token) && !token.is({"FROM"})) {
      head.targets.push_back(token.unquoted());
    }
  }
  return head;
}

void add_changes(const Head& head, const std::vector<TableUse>& uses, Writes writes,
                 References& references) {
  std::vector<Name> listed;
  std::vector<Name> targeted;
  for (const TableUse& use : uses) {
    if (use.index > head.begin && use.index < head.end && !use.in_subquery) {
      listed.push_back(use.table);
      if (std::any_of(head.targets.begin(), head.targets.end(), [&](const std::string& target) {
            return equal_but_for_case(target, use.alias) ||
                   equal_but_for_case(target, use.table.name);
          })) {
        targeted.push_back(use.table);
      }
    }
  }
  const bool says_which = listed.size() > 1 && (!targeted.empty() || !head.columns.empty());
  for (const Name& table : says_which ? targeted : listed) {
    references.tables[table] |= writes;
  }
  for (const Name& table : says_which && !head.columns.empty() ? listed : std::vector<Name>{}) {
    references.updated_columns[table].insert(head.columns.begin(), head.columns.end());
  }
}

bool touches_session(const Statement& statement, std::size_t index) {
  const Token& token = statement[index];
  const Token& next = statement[index + 1];
  const bool variable = token.is({"@"}) && !next.is({"@"}) && !statement[index - 1].is({"@"});
  return variable || token.is({"NEXTVAL", "SETVAL"}) || (token.is({"NEXT"}) && next.is({"VALUE"}));
}

bool begins_insert(const Statement& statement, std::size_t index) {
  return (is_verb(statement, index, {"INSERT", "REPLACE"}) && !statement[index + 1].is({"("})) ||
         (statement[index].is({"INTO"}) && statement[index + 1].is({"TABLE"}));  // of LOAD DATA
}

/// Returns the index of the last token of the table's name.
std::size_t add_insert(const Statement& statement, std::size_t index, const std::string& database,
                       References& references) {
  const Writes writes = inserts | (statement[index].is({"REPLACE"}) ? deletes : Writes{}) |
                        (statement.mentions({"DUPLICATE"}) ? updates : Writes{});
  for (++index; is_modifier(statement[index]) || statement[index].is({"INTO", "TABLE"});) {
    ++index;
  }
  references.tables[read_name(statement, index, database)] |= writes;
  return index - 1;
}

bool begins_call(const Statement& statement, std::size_t index) {
  const Token& token = statement[index];
  const std::size_t next = index + (statement[index + 1].is({"."}) ? 3 : 1);
  return token.is_name() && !statement[index - 1].is({"."}) &&
         (statement[next].is({"("}) || statement[index - 1].is({"CALL"})) &&
         !token.is({"VALUES", "IN", "AND", "OR", "NOT", "EXISTS", "FROM", "SELECT"});
}

void add_call(const Statement& statement, std::size_t index, const std::string& database,
              References& references) {
  const bool is_procedure = statement[index - 1].is({"CALL"});
  const Name routine = read_name(statement, index, database);
  references.routines.insert(routine);
  if (is_procedure) {
    references.procedures.insert(routine);
  }
}

bool is_dynamic_sql(const Statement& statement, std::size_t index) {
  return statement[index].kind == Token::Kind::string &&
         statement[index - 1].is({"FROM", "IMMEDIATE"}) &&
         statement.mentions({"PREPARE", "EXECUTE"});
}

}  // namespace

void References::add(const Statement& statement, const std::string& database) {
  const std::vector<TableUse> uses = table_uses(statement, database);
  for (const TableUse& use : uses) {
    tables.try_emplace(use.table);
    if (!use.in_subquery) {
      outermost.insert(use.table);
    }
  }
  for (std::size_t index = 0; index < statement.size(); ++index) {
    changes_session = changes_session || touches_session(statement, index);
    incomplete |= statement[index].is({"EXECUTE"});
    if (is_verb(statement, index, {"UPDATE"})) {
      add_changes(head_of_update(statement, index), uses, updates, *this);
    } else if (is_verb(statement, index, {"DELETE"})) {
      add_changes(head_of_delete(statement, index), uses, deletes, *this);
    } else if (begins_insert(statement, index)) {
      index = add_insert(statement, index, database, *this);
    } else if (begins_call(statement, index)) {
      add_call(statement, index, database, *this);
    } else if (is_dynamic_sql(statement, index)) {
      for_each_statement(statement[index].unquoted(), {Dialect::mysql, true},
                         [&](const Statement& inner) { add(inner, database); });
    }
  }
}

void References::add(const References& other) {
  for (const auto& [name, writes] : other.tables) {
    tables[name] |= writes;
  }
  for (const auto& [name, columns] : other.updated_columns) {
    updated_columns[name].insert(columns.begin(), columns.end());
  }
  outermost.insert(other.outermost.begin(), other.outermost.end());
  routines.insert(other.routines.begin(), other.routines.end());
  procedures.insert(other.procedures.begin(), other.procedures.end());
  changes_session |= other.changes_session;
  incomplete |= other.incomplete;
}

}  // namespace xatm::detail::mysql
