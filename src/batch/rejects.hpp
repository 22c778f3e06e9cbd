#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>
#include <xatm/batch.hpp>

#include "transaction/coordinator.hpp"

// Items that were set aside for good, and are to be applied by another run once corrected.

namespace xatm::detail {

struct Reject {
  std::string id;  ///< No other reject of the job has it.
  FailedItem item;
};

/// In the order in which they were closed.
[[nodiscard]] std::vector<Reject> rejects_in(Coordinator& coordinator, const std::string& run);

struct FedBack {
  std::string id;
  std::string run;
};

enum class Feeding : bool { only_look, record };

/// Makes `run` the one that applies these rejects, unless another run has taken one: then it
/// returns that, and records nothing. Ids that the log does not know are passed over.
[[nodiscard]] std::optional<FedBack> feed_back(Coordinator& coordinator,
                                               const std::set<std::string>& ids,
                                               const std::string& run, Feeding feeding);

}  // namespace xatm::detail
