#pragma once

#include <cstdint>

#include "harness/bank.hpp"

// The workload of the parts that insert: entry(id, memo) on each server. It has no unique key, so
// that work done twice would show.
namespace xatm::bench {

/// Creates the table on both servers, in place of any earlier one.
void create_entries(const Bank& bank);

/// @throws std::runtime_error  unless each server holds the ids 0 to `count` - 1, once each, and no
///                             branch of this run is prepared.
void check_entries(const Bank& bank, std::uint64_t count);

}  // namespace xatm::bench
