#pragma once

#include <algorithm>

#include "base/threads.hpp"

namespace xatm::detail {

/// Calls `attempt` until it returns true or `patience` runs out, and at least once.
template <class Attempt>
[[nodiscard]] bool keep_trying(Millis patience, const Attempt& attempt) {
  const Deadline deadline = Clock::now() + patience;
  for (Millis pause{1}; !attempt(); pause = std::min(pause * 2, Millis{50})) {
    if (Clock::now() >= deadline) {
      return false;
    }
    sleep_until(Clock::now() + pause);
  }
  return true;
}

}  // namespace xatm::detail
