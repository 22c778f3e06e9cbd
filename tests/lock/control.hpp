#pragma once

#include "support/sandbox.hpp"

namespace xatm::test {

/// Spares a test the 10 s for which a Redis that was started again grants nothing.
inline void declare_unused(Server server) {
  run_checked({XATM_SANDBOX_SCRIPT, "unused", to_string(server)});
}

/// Does that on destruction.
struct UnusedAfterwards {
  explicit UnusedAfterwards(Server which) : server{which} {}
  UnusedAfterwards(const UnusedAfterwards&) = delete;
  UnusedAfterwards& operator=(const UnusedAfterwards&) = delete;
  ~UnusedAfterwards() { Child{{XATM_SANDBOX_SCRIPT, "unused", to_string(server)}}.finish(); }

  Server server;
};

/// A ServerControl that leaves its server ready to grant the next test's locks.
class LockServerControl : private UnusedAfterwards, public ServerControl {
 public:
  explicit LockServerControl(Server which) : UnusedAfterwards{which}, ServerControl{which} {}
};

}  // namespace xatm::test
