#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>
#include <xatm/error.hpp>

#include "recovery/pass.hpp"

// What an operator can do by hand. Each is guarded, and recorded before it takes effect.

namespace xatm::detail {

/// A guard said no. Nothing was changed, or only what running the command again completes.
class Refused : public Error {
 public:
  Refused(std::string cause, std::string remedy)
      : Error{Errc::usage, std::move(cause), std::move(remedy)} {}
};

struct Operator {
  std::string who;
  std::string reason;
  /// Shows the consequences of something that cannot be proved safe, and throws unless the
  /// operator accepts them.
  std::function<void(const std::vector<std::string>&)> confirm;
  /// The same for something safe, which only the console asks about.
  std::function<void(const std::vector<std::string>&)> inform =
      [](const std::vector<std::string>&) {};

  [[nodiscard]] AuditEntry entry(std::string action, std::string subject,
                                 std::string detail) const {
    return {wall_time(), who, std::move(action), std::move(subject), std::move(detail), reason};
  }
};

/// Finishes one transaction as the operator says, and no other. Resources that could not be
/// reached are left with their errors in `scan`.
[[nodiscard]] RecoveryReport resolve(Job& job, Scan& scan, std::string_view typed_id,
                                     Decision choice, const Operator& person);

/// Accepts the log and the databases as they now are. Returns false if they already agree.
bool adopt(Job& job, const Operator& person);

/// Copies the local log in `directory` into the resource that the job's `log` now names, after
/// marking it so that nobody uses it again. Returns false if that has been done already.
bool move_log(Job& job, const std::filesystem::path& directory, const Operator& person);

/// Rolls back a transaction that has prepared nothing, by ending its sessions.
void end_transaction(Job& job, std::string_view id, const Operator& person);

/// Adds to the audit trail, in a log that the databases vouch for.
void record_action(const Job& job, const Scan& scan, const AuditEntry& entry);

/// Takes an incident off the status.
TxId acknowledge(Job& job, std::string_view typed_id, const Operator& person);

struct PruneTargets {
  std::optional<Millis> older_than;  ///< Once keys and finished runs.
  std::optional<std::string> run;    ///< One run, finished or not.
};
struct Pruned {
  std::size_t keys = 0;
  std::size_t runs = 0;
};
Pruned prune(Job& job, const PruneTargets& targets, const Operator& person);

/// Oldest first. It needs no database.
[[nodiscard]] std::vector<AuditEntry> audit_trail(const Job& job);

/// The one of `known` that was typed.
/// @throws Error  Errc::usage, listing what the text could have meant.
[[nodiscard]] TxId pick_id(std::string_view typed_id, const std::set<TxId>& known);

}  // namespace xatm::detail
