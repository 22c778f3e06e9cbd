#pragma once

#include "manager/local.hpp"

namespace xatm::detail {

/// A relay passes over rows that others hold, which not every supported server can do.
/// @throws Error  Errc::unsuitable_server
void require_skip_locked(const Local& local);

}  // namespace xatm::detail
