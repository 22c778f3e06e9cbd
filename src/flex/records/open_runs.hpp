#pragma once

#include <cstddef>
#include <string_view>

#include "log/claims.hpp"

// The little that the command, which does not link xatm::flex, knows of its sagas, TCCs and undo
// runs. Their records are written by src/flex/workflow/run_store.cpp.

namespace xatm::detail {

/// Those that are neither finished nor parked.
[[nodiscard]] std::size_t count_open_flex_runs(const Records& records);

/// Whether a once record is that of a run which is unfinished, or which this release cannot read.
[[nodiscard]] bool guards_flex_run(const Records& records, std::string_view stored_key,
                                   const OnceRecord& record);

}  // namespace xatm::detail
