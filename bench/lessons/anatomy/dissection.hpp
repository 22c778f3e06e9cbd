#pragma once

#include <cstddef>

#include "contestants/contestant.hpp"

namespace xatm::bench::anatomy {

/// One transfer, taken apart. The counts include the tidying up that follows its effect.
struct Dissection {
  report::Timeline timeline{};
  double acknowledged_ms = 0;
  double effect_ms = 0;
  double debit_lock_ms = 0;  ///< As LockHolds::debited.
  std::size_t round_trips = 0;
  std::size_t server_flushes = 0;
  std::size_t log_flushes = 0;
};

/// `delay` is what the team's bank has been set to.
Dissection dissect(Team& team, Milliseconds delay);

}  // namespace xatm::bench::anatomy
