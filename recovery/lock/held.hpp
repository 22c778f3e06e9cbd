#pragma once

#include <boost/json/fwd.hpp>
#include <string>
#include <vector>

#include "lock/backend.hpp"

// What the command and the console both do with held locks.

namespace xatm::cli {

[[nodiscard]] boost::json::array json_of(const std::vector<detail::locks::LockListing>& listings);

/// They name that one grant, and do not change while it lasts.
[[nodiscard]] std::vector<std::string> costs_of_breaking(const detail::locks::LockListing& lock);

}  // namespace xatm::cli
