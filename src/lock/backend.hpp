#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>
#include <xatm/lock/lock.hpp>

#include "lock/record.hpp"

namespace xatm::detail::locks {

/// One caller's bid for a key, from its first attempt to its release.
struct Claim {
  std::string key{};
  std::string owner{};  ///< Random, and never used again.
  Timestamp made{};     ///< Orders the waiters on Redis.
  std::int64_t token = 0;
  std::int64_t queued_at = 0;  ///< On etcd, its key's create revision, once that is known.
};

/// Polled during a wait, which ends once it returns true.
using Interrupted = std::function<bool()>;

struct Grant {
  std::int64_t token = 0;
  /// No later than when the server last started the TTL.
  Deadline leased_at{};
};

struct Busy {
  /// Returns by about the deadline, and sooner if another attempt is worth making.
  std::function<void(Deadline, const Interrupted&)> wait{};
  /// If not 0, no holder is known, but a server may have forgotten one, and grants nothing for
  /// this long.
  Millis closed_for{};
};

using Attempt = std::variant<Grant, Busy>;

enum class IfBusy : bool { leave, queue };
enum class Renewal : std::uint8_t { renewed, revoked, unanswered };

/// A held lock, as an operator sees it.
struct LockListing {
  std::string key{};
  std::string owner{};
  std::int64_t token = 0;
  LockRecord record{};
  std::int64_t renewals = 0;
  std::int64_t waiters = 0;
  bool broken = false;
};

/// The servers that keep the locks. Thread-safe, and every call ends in bounded time. Calls throw
/// Errc::unreachable or Errc::connection_lost where trying again may help, and may then be
/// repeated.
class Backend {
 public:
  virtual ~Backend() = default;

  /// How long after a grant or a renewal was sent the lock is sure not to pass on: at most the TTL.
  [[nodiscard]] virtual Millis term() const = 0;

  virtual Attempt attempt(Claim& claim, IfBusy if_busy) = 0;
  /// Releases the lock, or leaves its queue.
  virtual void withdraw(const Claim& claim) = 0;
  /// A claim that is not renewed ends within the TTL.
  virtual std::vector<Renewal> renew(std::span<const Claim> claims) = 0;

  /// By key. An empty `only_key` lists all.
  virtual std::vector<LockListing> list(const std::string& only_key) = 0;
  /// Makes that grant's renewals fail, so that it ends without overlapping the next.
  virtual void break_lock(const LockListing& listing) = 0;
};

/// @throws Error  Errc::config.
[[nodiscard]] std::unique_ptr<Backend> open_backend(const lock::Config& config);

[[nodiscard]] inline bool is_outage(const Error& error) {
  return error.code() == Errc::unreachable || error.code() == Errc::connection_lost;
}

}  // namespace xatm::detail::locks
