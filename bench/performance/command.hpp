#pragma once

#include <xatm/config.hpp>

#include "harness/bank.hpp"
#include "harness/standings.hpp"
#include "support/child.hpp"

// For the parts that measure whole processes.
namespace xatm::bench {

/// Writes `config` in the bank's directory, and returns the `xatm` command that reads it.
[[nodiscard]] test::Arguments xatm_command(const Bank& bank, const Config& config,
                                           const test::Arguments& arguments);

/// Times `command` from before its process starts until that has ended. With the counter
/// peak_bytes.
/// @throws std::runtime_error  if it fails.
Figures measure_command(const Bank& bank, const test::Arguments& command,
                        const test::Arguments& variables = {});

}  // namespace xatm::bench
