#pragma once

#include <map>
#include <optional>
#include <string>

#include "job/job.hpp"
#include "log/log.hpp"

namespace xatm::detail {

/// What operators decided while the job's log could not be trusted with it. It is kept in a small
/// log of its own, so that a choice is on disk before it is acted on and binds the next operator,
/// until a trusted log takes it in.
struct HeuristicLog {
  std::map<TxId, DecisionRecord> decisions;
  std::map<std::string, AuditEntry> audit;
};

[[nodiscard]] std::optional<HeuristicLog> read_heuristic_log(const Job& job);

/// @throws Error  if the opposite has already been recorded.
void write_heuristic(const Job& job, const TxId& id, Decision decision, const AuditEntry& entry);

enum class LogStanding : bool {
  original,  ///< It was put back, so what it says of a transaction is the truth.
  adopted,
};

/// May be repeated. A choice that the log contradicts becomes an incident.
void import_heuristics(Records& records, const HeuristicLog& heuristics, LogStanding standing);
/// The incidents that importing into the original log would record.
[[nodiscard]] std::map<TxId, Incident> objections(const Records& records,
                                                  const HeuristicLog& heuristics);
void remove_heuristic_log(const Job& job, const HeuristicLog& imported);

/// Records a decision that names every database, since an operator's cannot know which took part.
void put_decision_for_all(Records& records, const TxId& id, Decision decision);
void put_audit(Records& records, const AuditEntry& entry);

}  // namespace xatm::detail
