#pragma once

#include <cstdint>
#include <optional>

#include "base/time.hpp"

namespace xatm::detail {

/// How far one group is behind its topic.
struct Lag {
  std::uint64_t waiting = 0;  ///< Never delivered yet.
  std::uint64_t in_progress = 0;
  std::uint64_t postponed = 0;  ///< Failed, parked or undecided.
  std::optional<Millis> oldest{};
  std::optional<Millis> consumers_idle{};
};

}  // namespace xatm::detail
