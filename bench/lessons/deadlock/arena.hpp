#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

#include "lessons/deadlock/experiment.hpp"
#include "lessons/kit/errand.hpp"

namespace xatm::bench::deadlock {

/// Where pairs of transfers meet under one approach. Each pair has two accounts to itself.
class Arena {
 public:
  /// `servers` must outlive it.
  Arena(const Servers& servers, const Approach& approach, std::chrono::seconds lock_timeout,
        std::size_t pairs);

  /// Runs all pairs at once until every transfer is done, and checks the invariant. A transfer
  /// thinks between its legs, and the second of a pair starts halfway through the first's thinking.
  Figures take_turn(Milliseconds think);

 private:
  Meeting meeting_;
  std::size_t pairs_;
  Bank bank_;
  std::optional<Bank> other_job_;  // only its job is used, on the accounts of bank_
  ErrandRunner runner_;
  std::optional<ErrandRunner> other_runner_;
};

}  // namespace xatm::bench::deadlock
