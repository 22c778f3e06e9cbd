#pragma once

#include <cstdint>
#include <future>

#include "harness/clock.hpp"

namespace xatm::bench {

/// What a client is told of one piece of work. `Reply{}` says that it has taken effect.
struct Reply {
  enum class Kind : std::uint8_t {
    acknowledged,
    aborted,  ///< It has no effect, and never will.
  };

  Kind kind = Kind::acknowledged;
  /// Valid only if the effect may come later: gives the instant of its last commit.
  std::shared_future<Instant> effect{};
};

/// When acknowledged work, whose reply came at `replied`, took effect everywhere. Waits for that.
/// @throws std::runtime_error  after a minute; Interrupted.
Instant await_effect(const Reply& reply, Instant replied);

}  // namespace xatm::bench
