#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"

namespace xatm::detail {

struct Checked {
  std::string subject;  ///< The log, or a resource.
  Finding finding;
  std::optional<Error> error;  ///< Set for a problem: what a job would be told.
};

/// Settings, grants, versions and the log's health. It changes nothing.
[[nodiscard]] std::vector<Checked> check(Job& job);

}  // namespace xatm::detail
