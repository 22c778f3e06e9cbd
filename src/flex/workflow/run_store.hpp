#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <xatm/flex/outcome.hpp>

#include "flex/records/parked.hpp"
#include "flex/workflow/stored_run.hpp"

// Runs, and their once keys, inside one transaction of the log.

namespace xatm::detail {

/// @throws Error  Errc::newer_format
[[nodiscard]] std::optional<StoredRun> find_run(const Records& records, const TxId& id);
[[nodiscard]] bool has_run(const Records& records, const TxId& id);
void put_run(Records& records, const TxId& id, const StoredRun& run);

/// One run in memory at a time. Returns how many it passed over because a later release wrote them.
std::size_t visit_runs(const Records& records,
                       const std::function<void(const TxId&, const StoredRun&)>& visit);

/// How a run stands that is still in the log.
[[nodiscard]] flex::Outcome outcome_so_far(const TxId& id, const StoredRun& run);
[[nodiscard]] std::optional<flex::Outcome> outcome_under(const Records& records,
                                                         const std::string& once);
/// Does nothing if `once` is empty.
void keep_outcome(Records& records, const std::string& once, const flex::Outcome& outcome);
/// Deletes the run, parked or not, and leaves its outcome under its once key.
void end_run(Records& records, const TxId& id, const std::string& once,
             const flex::Outcome& outcome);

/// Shows the run to the operator. The caller stores `run`, and announces the result once durable.
[[nodiscard]] Parked park_run(Records& records, const TxId& id, StoredRun& run, RunHalt halt,
                              const std::string& reason);
void unpark_run(Records& records, const TxId& id, StoredRun& run);
[[nodiscard]] Parked::Ruling ruling_on(const Records& records, const TxId& id,
                                       const StoredRun& run);

}  // namespace xatm::detail
