#pragma once

#include <optional>
#include <string>
#include <vector>

#include "admin/evidence.hpp"
#include "admin/parked.hpp"
#include "log/claims.hpp"

namespace xatm::detail {

struct BlockedSession {
  enum class Certainty : bool { guessed, known };
  SessionId session{};
  std::string user;
  std::chrono::seconds waited{};
  Certainty certainty = Certainty::known;
};

struct BranchStatus {
  enum class State : std::uint8_t {
    prepared,
    absent,  ///< Finished, or never prepared; a server does not say which.
    unreachable,
  };
  std::string resource;
  State state = State::absent;
  std::string xid{};
  std::string sql{};  ///< What recovery would send now, if anything.
  std::vector<BlockedSession> blocks{};
};

struct TransactionStatus {
  enum class Next : std::uint8_t { wait, recover, resolve, mend_set_up };
  TxId id;
  std::optional<std::string> label;  ///< Known only once a decision was logged.
  std::optional<Timestamp> since;
  std::optional<EpochRecord> process;
  Liveness owner = Liveness::unknown;
  Ruling ruling;
  std::vector<BranchStatus> branches;
  Next next = Next::recover;
};

struct IncidentStatus {
  enum class Stage : bool { seen, recorded };
  TxId id;
  Incident incident;
  Stage stage = Stage::recorded;
};

/// Another manager's prepared branch.
struct ForeignBranch {
  std::string resource;
  std::string name;
  std::string literal;
  std::string commit_sql;
  std::string rollback_sql;
};

struct ResourceStatus {
  std::string name;
  std::optional<Error> error;
  std::optional<Error> waits_error;  ///< Why the sessions that it blocks are not shown.
};

struct OnceStatus {
  enum class State : std::uint8_t { done, not_done, unknown };
  std::string key;
  State state = State::unknown;
  std::optional<OnceRecord> record;
};

struct Status {
  std::string job;
  std::filesystem::path log;
  std::optional<LogId> log_id;
  std::vector<Error> refusals;
  std::vector<ResourceStatus> resources;
  std::vector<TransactionStatus> transactions;
  std::vector<IncidentStatus> incidents;
  std::vector<ForeignBranch> foreign;
  std::map<std::string, BatchRecord> unfinished_runs;
  FlexStatus flex;
  std::optional<OnceStatus> once;
};

/// Changes no record and no database, and creates nothing. A running job's transactions count as
/// unfinished only if they stay prepared for a second.
[[nodiscard]] Status status_of(Job& job, const std::optional<std::string>& once_key = std::nullopt);

/// The prepared branches that are not this job's, each once.
[[nodiscard]] std::vector<ForeignBranch> foreign_branches(const Scan& scan);

}  // namespace xatm::detail
