#pragma once

#include "lessons/kit/context.hpp"

namespace xatm::bench::lock_hold {

/// Adds XA's hold on each account with its log in LMDB, and in either database.
void compare_logs(Context& context, report::Findings& findings);

}  // namespace xatm::bench::lock_hold
