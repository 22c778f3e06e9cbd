# shellcheck shell=bash
# bug NAME CHECK FILE RIGHT_TEXT WRONG_TEXT
# CHECK is `simulator`, or a test program's label and a GoogleTest filter.

bug 'commit before the decision is flushed' simulator src/protocol/commit.cpp \
  'if (result == LogResult::unknown) {' 'if (false) {'
bug 'roll back after a flush that failed' simulator src/protocol/commit.cpp \
  'if (result == LogResult::not_written) {' 'if (result != LogResult::durable) {'
bug 'an unanswered commit taken as done' simulator src/protocol/commit.cpp \
  'reply == Reply::done ? State::ended : State::maybe_prepared' 'State::ended'
bug 'nobody to fence' simulator src/protocol/recovery_plan.cpp \
  '  return targets;' '  return {{}, targets.self};'
bug 'a live owner taken as dead' simulator src/protocol/recovery_plan.cpp \
  '!alive.contains(epoch) && ' ''
bug 'a decision retired while its branch is listed' simulator src/protocol/recovery_plan.cpp \
  ' || listed.contains(id)' ''
bug 'a failed scan taken as empty' simulator src/protocol/recovery_plan.cpp \
  $'if (scan == nullptr) {\n      return std::nullopt;' $'if (scan == nullptr) {\n      continue;'
bug "MariaDB's OK believed, with no tombstone" simulator src/protocol/recovery_plan.cpp \
  'left.participants.push_back(participant);' ''
bug 'abort presumed while the commit point waits' simulator src/protocol/recovery_plan.cpp \
  $'Fate::undecided) {\n    return std::nullopt;' $'Fate::undecided) {\n    return Decision::rollback;'
bug 'an older log trusted' simulator src/protocol/identity.cpp \
  'if (reached.lags(anchor.mark)) {' 'if (false) {'

bug 'a log that is never flushed' 'crash SystemCalls.*' src/log/lmdb/environment.cpp \
  'flags | MDB_NOTLS' 'flags | MDB_NOSYNC | MDB_NOTLS'
bug 'a fence that ends no session' 'crash *FenceCrash*' src/recovery/session_fence.cpp \
  'lingering.merge(driver.sessions(connection, database, owner));' 'static_cast<void>(owner);'
bug 'an unproved vote' 'servers PreparedGuard.*' src/resource/sql/postgres/guard.cpp \
  '"1 / (current_setting(' '"(current_setting('
bug 'a MySQL session that is not reset' 'sql *SessionState*' src/resource/sql/mysql/session.cpp \
  'if (!wear_.changed) {' 'if (true) {'
bug 'a PostgreSQL session that is not reset' 'sql *SessionState*' src/resource/sql/postgres/session.cpp \
  'RESET ROLE; RESET ALL; ' 'RESET ROLE; RESET default_transaction_read_only; '
bug 'a write to MyISAM that is sent' 'sql Untransactional.*' src/resource/sql/mysql/catalogue.cpp \
  'writes.any() && found.unsafe_engine &&' 'false &&'
bug "a job's own COMMIT that is sent" 'sql OwnEnding.*' src/resource/sql/postgres/statements.cpp \
  'if (ends_transaction(statement)) {' 'if (ends_transaction(statement) && false) {'
bug 'one phase on MariaDB with a binary log' 'servers *WithBinaryLog*/Local' \
  src/resource/sql/mysql/connection.hpp ' || !server_.has_binary_log' ' || true'
