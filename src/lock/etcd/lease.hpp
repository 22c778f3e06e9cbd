#pragma once

#include <mutex>
#include <optional>

#include "lock/etcd/gateway.hpp"
#include "lock/etcd/messages.hpp"

namespace xatm::detail::locks::etcd {

/// The leases of one client's keys. Thread-safe.
///
/// None is ever kept alive: a key is renewed by moving it to a new one. Before etcd 3.4.31 and
/// 3.5.13, a leader whose disk has stalled revokes leases that its successor has been keeping
/// alive. But no member revokes a lease sooner than one TTL after its grant.
class Leases {
 public:
  struct Lease {
    LeaseId id{};  ///< Higher for one that was asked for later.
    Deadline asked_at{};
  };

  Leases(Gateway& gateway, std::chrono::seconds ttl);

  /// @throws Error  Errc::config if the cluster will not grant so short a TTL.
  [[nodiscard]] Lease next();
  /// The latest, unless it is stale; and otherwise next().
  [[nodiscard]] Lease fresh();
  [[nodiscard]] Deadline stale_at(const Lease& lease) const {
    return lease.asked_at + Millis{ttl_} / 3;
  }
  /// For when the cluster has said that it is gone.
  void drop(LeaseId id);

  /// The conditions for putting a key on `lease`: that it is on that one, or on an earlier one of
  /// this client. So a request that comes late cannot shorten a key's life, and a key that an
  /// operator has broken stays so.
  [[nodiscard]] boost::json::array may_move(const std::string& key, LeaseId lease) const;

 private:
  Gateway& gateway_;
  const std::chrono::seconds ttl_;
  const std::int64_t base_;  ///< Random. The ids count up from it.
  std::mutex mutex_;
  std::int64_t count_ = 0;
  std::optional<Lease> latest_;
};

/// The cluster chooses the id, unless one is given.
/// @throws Error  Errc::config if the cluster will not grant so short a TTL.
LeaseId grant_lease(Gateway& gateway, std::chrono::seconds ttl, LeaseId id = {});

}  // namespace xatm::detail::locks::etcd
