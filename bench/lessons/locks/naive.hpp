#pragma once

#include <chrono>
#include <string>

namespace xatm::bench::locks {

/// Tries for a lock in the way that is usually taught: SET NX PX on a Redis or on most of several,
/// or a key with a lease on etcd. Nothing renews or releases it.
[[nodiscard]] bool take_naively(const std::string& url, const std::string& key,
                                std::chrono::seconds ttl);

}  // namespace xatm::bench::locks
