#pragma once

#include <array>

#include "lessons/kit/context.hpp"
#include "lessons/kit/sandbox.hpp"

namespace xatm::bench::locks {

struct Backend {
  const char* name;
  const char* label;
  const char* variable;  ///< The sandbox's, with its URL.
};

inline constexpr Backend etcd{"etcd", "etcd, 3 members", "XATM_ETCD_URL"};
inline constexpr Backend redis{"redis", "Redis, in memory", "XATM_REDIS1_URL"};
inline constexpr Backend flushed_redis{"flushed_redis", "Redis, flushed", "XATM_REDIS_URL"};
inline constexpr Backend redlock{"redlock", "Redlock, 3 in memory", "XATM_REDLOCK_URL"};
inline constexpr std::array backends{etcd, flushed_redis, redis, redlock};

/// Each backend has the counters acquire_ms and hand_over_ms, and all but Redlock bare_ms and
/// ratio. The entrants "xatm_lock" and "etcdctl_lock" have hand_over_ms.
Standings measure_speed(Context& context, const Sandbox& sandbox);

}  // namespace xatm::bench::locks
