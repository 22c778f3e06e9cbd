#pragma once

#include <optional>
#include <string>

#include "log/record_store.hpp"
#include "protocol/recovery_plan.hpp"
#include "resource/connection.hpp"

// A branch that its resource ended without being told to: in X/Open's words, a heuristic outcome.

namespace xatm::detail {

struct OwnEnding {
  /// Set if it goes against the decision. Its server code is X/Open's, such as "XA_HEURRB".
  std::optional<Error> contradiction;
  std::optional<Incident> incident;  ///< As it now stands in the log.
  std::optional<Error> error;        ///< Why the resource still lists the branch.
};

/// Records a contradiction, and only then has the resource forget the branch. Without a `log` to
/// record it in, the branch stays.
[[nodiscard]] OwnEnding take_own_ending(RecordStore* log, Connection& connection, const Step& step,
                                        ResourceSession::Ending ending, const std::string& label);

}  // namespace xatm::detail
