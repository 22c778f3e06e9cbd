#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <xatm/flex/outcome.hpp>

#include "flex/records/open_runs.hpp"
#include "flex/records/parked.hpp"
#include "flex/records/stored_run.hpp"

// Runs, and their once keys, inside one transaction of the log.

namespace xatm::detail {

/// @throws Error  Errc::newer_format
[[nodiscard]] std::optional<StoredRun> find_run(const Records& records, const TxId& id);
[[nodiscard]] bool has_run(const Records& records, const TxId& id);
void put_run(Records& records, const TxId& id, const StoredRun& run);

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
