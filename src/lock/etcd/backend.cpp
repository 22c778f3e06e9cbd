#include "lock/etcd/backend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lock/etcd/layout.hpp"
#include "lock/etcd/lease.hpp"

namespace xatm::detail::locks::etcd {
namespace {

using boost::json::array;
using std::chrono::seconds;

/// etcd's default limit on the operations of a transaction is 128.
constexpr std::size_t most_operations = 100;

class EtcdLocks final : public Backend {
 public:
  EtcdLocks(const Cluster& cluster, seconds ttl)
      : ttl_{ttl},
        gateway_{cluster, std::clamp<Millis>(ttl_ / 6, Millis{750}, seconds{2})},
        leases_{gateway_, ttl} {}

  [[nodiscard]] Millis term() const override { return ttl_; }

  Attempt attempt(Claim& claim, IfBusy if_busy) override {
    const std::string place = place_of(claim);
    for (;;) {
      const Leases::Lease lease = leases_.fresh();
      const Json reply = write(lease.id, bid(claim, lease.id, if_busy));
      const std::int64_t revision = number_in(object_in(reply, "header"), "revision");
      if (succeeded(reply)) {
        return Grant{claim.queued_at != 0 ? claim.queued_at : revision, lease.asked_at};
      }
      std::vector<Entry> queue = entries_in(reply);
      std::ranges::sort(queue, {}, &Entry::created);
      const auto own = std::ranges::find(queue, place, &Entry::key);
      const std::int64_t believed =
          std::exchange(claim.queued_at, own == queue.end() ? 0 : own->created);
      if (own != queue.begin()) {
        // With no key in the queue it must bid again, unless it was only trying.
        return own == queue.end() ? Busy{[](Deadline, const Interrupted&) {}}
                                  : watch_for_end_of(*std::prev(own), revision, lease);
      }
      if (own != queue.end() && own->created == believed) {
        return watch_for_end_of(*own, revision, lease);  // It was broken as its turn came.
      }
      // It is first after all, by a bid whose reply was lost; or its key has expired.
    }
  }

  void withdraw(const Claim& claim) override {
    gateway_.call("kv/deleterange", one_key(place_of(claim)));
  }

  std::vector<Renewal> renew(std::span<const Claim> claims) override {
    std::vector<Renewal> renewals;
    if (claims.empty()) {
      return renewals;
    }
    const LeaseId lease = leases_.next().id;
    const Json pulse = put(pulse_of(lease), std::to_string(++beats_), lease);
    for (std::size_t done = 0; done < claims.size(); done += most_operations) {
      const auto some = claims.subspan(done, std::min(most_operations, claims.size() - done));
      array operations;
      for (const Claim& claim : some) {
        const std::string place = place_of(claim);
        array conditions = leases_.may_move(place, lease);
        conditions.push_back(created(one_key(place), "EQUAL", claim.token));
        operations.push_back(nested(transaction(conditions, array{move_to(place, lease)})));
      }
      operations.push_back(pulse);
      const Json reply = write(lease, transaction({}, operations));
      for (std::size_t index = 0; index < some.size(); ++index) {
        const Json& response = array_in(reply, "responses").at(index).as_object();
        renewals.push_back(succeeded(object_in(response, "response_txn")) ? Renewal::renewed
                                                                          : Renewal::revoked);
      }
    }
    return renewals;
  }

  std::vector<LockListing> list(const std::string& only_key) override {
    return list_locks(gateway_, only_key);
  }

  void break_lock(const LockListing& listing) override { mark_broken(gateway_, listing); }

 private:
  /// Succeeds if the claim is now first in its queue. If not, it renews the claim's place, and
  /// reads the queue.
  Json bid(const Claim& claim, LeaseId lease, IfBusy if_busy) {
    const std::string place = place_of(claim);
    const Json queue = keys_under(queue_of(claim.key));
    const Json enter = put(place, claim_value(ttl_, beats_), lease);
    Json wait = nested(transaction(leases_.may_move(place, lease), array{move_to(place, lease)}));
    array conditions;
    if (claim.queued_at == 0) {
      conditions.push_back(created(queue, "EQUAL", 0));
      if (if_busy == IfBusy::queue) {
        wait = nested(
            transaction(array{created(one_key(place), "EQUAL", 0)}, array{enter}, array{wait}));
      }
    } else {
      conditions = leases_.may_move(place, lease);
      conditions.push_back(created(one_key(place), "EQUAL", claim.queued_at));
      conditions.push_back(created(queue, "GREATER", claim.queued_at - 1));
    }
    return transaction(std::move(conditions), array{enter}, array{wait, get(queue)});
  }

  Json write(LeaseId lease, const Json& request) {
    try {
      return gateway_.call("kv/txn", request);
    } catch (const Error& error) {
      if (error.server_code() == not_found) {
        leases_.drop(lease);
      }
      throw;
    }
  }

  /// The watch is short, because a member that has fallen silent would never end it, and because
  /// the next bid must move the waiter's key off `lease` in good time.
  Busy watch_for_end_of(const Entry& ahead, std::int64_t revision, const Leases::Lease& lease) {
    Json request = one_key(ahead.key);
    request["start_revision"] = std::to_string(revision + 1);
    request["filters"] = array{"NOPUT"};
    const Deadline latest = std::min(leases_.stale_at(lease), Clock::now() + seconds{2});
    return {[this, request, latest](Deadline end, const Interrupted& interrupted) {
      gateway_.watch(request, std::min(end, latest), interrupted);
    }};
  }

  const Millis ttl_;
  Gateway gateway_;
  Leases leases_;
  std::atomic<std::int64_t> beats_ = 0;
};

}  // namespace

std::unique_ptr<Backend> open_locks(const Cluster& cluster, Millis ttl) {
  if (ttl % seconds{1} != Millis::zero()) {
    throw Error{Errc::config, fmt::format("etcd cannot honour a TTL of {}", format_duration(ttl)),
                "use whole seconds, and at least 2s unless the cluster's elections are quicker "
                "than by default"};
  }
  return std::make_unique<EtcdLocks>(cluster, std::chrono::duration_cast<seconds>(ttl));
}

}  // namespace xatm::detail::locks::etcd
