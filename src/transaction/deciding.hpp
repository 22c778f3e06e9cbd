#pragma once

#include <optional>
#include <string>

#include "transaction/two_phase_commit.hpp"

// How a transaction's decision reaches each kind of log.

namespace xatm::detail {

struct Decided {
  LogResult result = LogResult::durable;
  std::optional<Error> error{};
  std::optional<std::string> winner{};  ///< Of the claim. Nothing was written then.
};

/// EnterDecision, for a hosted log. It fails, among other things, if the claim is taken.
[[nodiscard]] std::optional<Error> enter_decision(Coordinator& coordinator, const Finishing& tx);

/// WriteDecision. `notice` is what a local log was given when the votes were called.
[[nodiscard]] Decided write_decision(Coordinator& coordinator, const Finishing& tx,
                                     Log::Notice notice);

}  // namespace xatm::detail
