#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "recovery/scan.hpp"
#include "recovery/session_fence.hpp"

// What a recovery pass does on one resource.

namespace xatm::detail {

/// What became of one branch.
struct StepReport {
  std::string resource;
  Step step;
  std::optional<Error> error;  ///< Why it is still prepared, if it is.
};

struct ResourceReport {
  std::vector<StepReport> steps;
  Listing listing;
  std::map<TxId, Incident> incidents{};  ///< On record already.
};

/// Fences the resource, sends it the steps that `plan` gives for its listing, and lists it again.
/// `scan` is for take_own_ending(), and is null if its log is not to be written.
[[nodiscard]] ResourceReport finish_branches(
    Visit& visit, const Job& job, const FenceTargets& targets, const Owners& owners,
    const Scan* scan, const std::function<std::vector<Step>(const Listing&)>& plan,
    const std::function<void()>& stepped = {});

/// Commits whose branch on this resource is gone, and was rolled back by someone else.
[[nodiscard]] std::map<TxId, Incident> contradictions(Visit& visit, const LogState& log,
                                                      const Owners& owners);

}  // namespace xatm::detail
