#pragma once

#include <bitset>
#include <compare>
#include <map>
#include <set>
#include <string>

#include "resource/sql/sql_text.hpp"

namespace xatm::detail::mysql {

struct Name {
  std::string database;
  std::string name;
  friend std::strong_ordering operator<=>(const Name&, const Name&) = default;
};

/// The kinds of write, which are also the events of triggers. None stands for a read.
using Writes = std::bitset<3>;
inline constexpr Writes inserts{1};
inline constexpr Writes updates{2};
inline constexpr Writes deletes{4};

/// What some SQL names, as far as its words show. Where they are unclear it errs towards a write.
struct References {
  std::map<Name, Writes> tables;
  /// Tables of an UPDATE with several, which it writes if they have one of these columns.
  std::map<Name, std::set<std::string>> updated_columns;
  std::set<Name>
      outermost;            ///< The tables outside any subquery, which a write to a view can reach.
  std::set<Name> routines;  ///< Whatever stands before a parenthesis, so built-in functions too.
  std::set<Name> procedures;  ///< Those of the routines that follow CALL.
  bool changes_session = false;
  bool incomplete = false;  ///< It runs SQL that could not be read, which may write anything.

  /// Adds a statement, or a piece of a stored program, that runs in `database`.
  void add(const Statement& statement, const std::string& database);
  void add(const References& other);
};

}  // namespace xatm::detail::mysql
