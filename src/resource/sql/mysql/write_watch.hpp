#pragma once

#include <set>

#include "resource/sql/connection.hpp"
#include "resource/sql/mysql/references.hpp"

// Which tables a branch has written, for MySQL does not say. Each function takes a connection to
// it.

namespace xatm::detail::mysql {

struct Written {
  /// What the SQL names, and what its views, triggers and routines do. xatm's own are left out.
  std::set<Name> tables;
  bool incomplete = false;  ///< Some SQL could not be read, or the handle was lent.
};

/// Notes what the job's SQL names from here on, and forgets what was noted before. The session
/// is reset after the transaction, so the watcher may leave variables in it.
void watch_writes(SqlConnection& connection);
/// Goes back to the database that was current then.
void return_to_watched_database(SqlConnection& connection);
/// Queries information_schema as it is now, whatever the branch's snapshot.
[[nodiscard]] Result ask_catalogue(SqlConnection& connection, const std::string& sql);
/// Asks the catalogue afresh. The branch's locks keep the answer true.
[[nodiscard]] Written watched_writes(SqlConnection& connection);

}  // namespace xatm::detail::mysql
