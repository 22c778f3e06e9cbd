#pragma once

#include <vector>

#include "base/interface.hpp"
#include "protocol/deadlock.hpp"

namespace xatm::detail {

/// Where the processes of one job tell each other which of their transactions are waiting. Losing
/// it only leaves a deadlock to the lock timeouts. Destroying it withdraws what it has posted.
class WaitBoard : public Interface {
 public:
  /// Replaces what this process has posted.
  virtual void post(const std::vector<Waiter>& waiters) = 0;
  /// What the other live processes have posted.
  [[nodiscard]] virtual std::vector<Waiter> others() const = 0;
};

}  // namespace xatm::detail
