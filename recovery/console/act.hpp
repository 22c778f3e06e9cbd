#pragma once

#include "http.hpp"
#include "lock/backend.hpp"

namespace xatm::cli {

/// Answers a request to act. Without `confirm` it only tells the consequences, and their digest.
/// With it, it acts if they are still the same. `locks` may be null.
[[nodiscard]] Response act(const Context& context, detail::locks::Backend* locks,
                           const Request& request);

}  // namespace xatm::cli
