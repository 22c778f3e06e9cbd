#pragma once

#include <chrono>
#include <cstddef>

namespace xatm::flex {

/// How work that fails is tried again: the pause doubles each time, and after the last attempt the
/// work is parked for an operator. Waiting for a database that is down uses no attempt.
struct Retry {
  std::size_t attempts = 20;
  std::chrono::milliseconds first_pause{100};
  std::chrono::milliseconds longest_pause = std::chrono::minutes{1};
};

}  // namespace xatm::flex
