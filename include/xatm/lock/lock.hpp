#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <xatm/error.hpp>
#include <xatm/handle.hpp>

namespace xatm::detail::locks {
class Keeper;
class Hold;
}  // namespace xatm::detail::locks

/// Locks between machines. A holder that is paused can outlive its lock without knowing, so protect
/// data with <xatm/lock/fence.hpp> as well. See docs/guide/locks.md.
namespace xatm::lock {

struct Config {
  /// etcd://HOST:PORT,..., redis://HOST:PORT, or redlock://HOST:PORT,... For another host, add an s
  /// to the scheme for TLS, or end with ?tls=off.
  std::string url{};
  /// How long a lock outlives a holder that has died: 100 ms to a day, in whole seconds on etcd.
  /// On Redis a holder renews, and is told of a loss, as if it were at most 10 s.
  std::chrono::milliseconds ttl = std::chrono::seconds{10};
};

enum class Loss : std::uint8_t {
  unrenewed,  ///< No renewal was confirmed in time.
  revoked,    ///< An operator broke the lock, or the server no longer has it.
  max_hold,
};

struct Options {
  /// Renewals stop after this long, so that a holder that hangs cannot keep the lock.
  std::chrono::milliseconds max_hold = std::chrono::hours{24};
  /// Called at most once, on the Client's thread, a sixth of the TTL or more before the lock can
  /// pass on. It must be quick. It may release the lock, and what it throws is dropped.
  std::function<void(Loss)> on_lost{};
};

/// One grant of a lock. Its Client must outlive it. Any thread may call it.
///
/// Its destructor releases it.
class Lock {
 public:
  /// @cond
  explicit Lock(std::unique_ptr<detail::locks::Hold> hold);
  /// @endcond

  [[nodiscard]] const std::string& key() const;
  /// Greater than that of every earlier grant of this key, unless etcd is restored from a
  /// backup, or Redis loses data and its clock is set back.
  [[nodiscard]] std::int64_t token() const;
  /// Sends nothing. Once false, it stays false.
  [[nodiscard]] bool held() const noexcept;
  /// Afterwards `on_lost` is neither running nor called. If the servers cannot be told, the lock
  /// frees within the TTL.
  void release() noexcept;

 private:
  [[nodiscard]] detail::locks::Hold& hold() const;

  detail::Handle<detail::locks::Hold> hold_;
};

/// Takes locks and keeps them renewed, with two threads however many they are. Thread-safe. Locks
/// are not re-entrant, and a key is 1 to 1,024 bytes.
class Client {
 public:
  /// Connects only when first used.
  /// @throws Error  Errc::config.
  explicit Client(const Config& config);

  /// Nothing if another holds the lock, or is next in line for it; or for 10 s after Redis was
  /// started, emptied or promoted, when it may have forgotten a holder.
  /// @throws Error  Errc::unreachable if too few servers answer.
  [[nodiscard]] std::optional<Lock> try_acquire(std::string_view key, const Options& options = {});

  /// Waits its turn, first come first served.
  /// @throws Error  Errc::lock_timeout after `wait`; Errc::unreachable if too few servers answer
  ///                for 5 seconds on end.
  [[nodiscard]] Lock acquire(std::string_view key, std::chrono::milliseconds wait,
                             const Options& options = {});

 private:
  [[nodiscard]] detail::locks::Keeper& keeper() const;

  detail::Handle<detail::locks::Keeper> keeper_;
};

}  // namespace xatm::lock
