#pragma once

#include <cstdint>
#include <xatm/branch.hpp>

#include "harness/bank.hpp"

namespace xatm::bench {

enum class TccPhase : std::uint8_t { reserve, confirm, cancel };

/// One leg's update under TCC. A try sets money aside in `reserved`: out of the debited balance,
/// and not yet in the credited.
void run_tcc_phase(TccPhase phase, const Bank& bank, const Leg& leg, const Branch& branch,
                   std::int64_t account, std::int64_t cents);

}  // namespace xatm::bench
