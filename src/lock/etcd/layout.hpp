#pragma once

#include <string>

#include "lock/backend.hpp"
#include "lock/etcd/gateway.hpp"
#include "lock/etcd/messages.hpp"

// Where locks are among etcd's keys, and what an operator does with them. Every claim has a key in
// its lock's queue. The oldest holds the lock, and its create revision is the token.
namespace xatm::detail::locks::etcd {

[[nodiscard]] std::string queue_of(const std::string& key);
[[nodiscard]] inline std::string place_of(const Claim& claim) {
  return queue_of(claim.key) + claim.owner;
}

/// Holds how many heartbeats a client had made, with the one that moved its keys to this lease.
[[nodiscard]] std::string pulse_of(LeaseId lease);

/// The value of a claim's key, given how many heartbeats its client has had.
[[nodiscard]] std::string claim_value(Millis ttl, std::int64_t beats);

[[nodiscard]] std::vector<LockListing> list_locks(Gateway& gateway, const std::string& only_key);
void mark_broken(Gateway& gateway, const LockListing& listing);

}  // namespace xatm::detail::locks::etcd
