#include "lock/etcd/lease.hpp"

#include <fmt/format.h>

#include <xatm/error.hpp>

#include "base/runtime.hpp"

namespace xatm::detail::locks::etcd {

LeaseId grant_lease(Gateway& gateway, std::chrono::seconds ttl, LeaseId id) {
  const Json reply = gateway.call("lease/grant", {{"TTL", ttl.count()}, {"ID", to_string(id)}});
  if (const std::int64_t granted = number_in(reply, "TTL"); granted != ttl.count()) {
    throw Error{Errc::config,
                fmt::format("this etcd does not honour a TTL of {}s: it would make it {}s",
                            ttl.count(), granted),
                fmt::format("use a TTL of {}s or more", granted)};
  }
  return LeaseId{number_in(reply, "ID")};
}

Leases::Leases(Gateway& gateway, std::chrono::seconds ttl)
    : gateway_{gateway}, ttl_{ttl}, base_{static_cast<std::int64_t>(random_bits() >> 2U)} {}

Leases::Lease Leases::next() {
  std::unique_lock lock{mutex_};
  const Lease lease{LeaseId{base_ + ++count_}, Clock::now()};
  lock.unlock();
  try {
    grant_lease(gateway_, ttl_, lease.id);
  } catch (const Error& error) {
    // A member that did not answer has granted it. Any other cause fails the lease's first use too.
    if (error.server_code() != failed_precondition) {
      throw;
    }
  }
  lock.lock();
  if (!latest_ || latest_->id < lease.id) {
    latest_ = lease;
  }
  return lease;
}

Leases::Lease Leases::fresh() {
  if (const std::lock_guard lock{mutex_}; latest_ && Clock::now() < stale_at(*latest_)) {
    return *latest_;
  }
  return next();
}

void Leases::drop(LeaseId id) {
  const std::lock_guard lock{mutex_};
  if (latest_ && latest_->id == id) {
    latest_.reset();
  }
}

boost::json::array Leases::may_move(const std::string& key, LeaseId lease) const {
  return {leased(one_key(key), "GREATER", LeaseId{base_}),
          leased(one_key(key), "LESS", LeaseId{static_cast<std::int64_t>(lease) + 1})};
}

}  // namespace xatm::detail::locks::etcd
