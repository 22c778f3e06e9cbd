#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "base/periodic.hpp"
#include "base/process.hpp"
#include "lock/backend.hpp"

namespace xatm::detail::locks {

class Hold;

/// A lock, or else why it was not taken.
struct Taken {
  std::unique_ptr<Hold> hold;
  Millis closed_for{};  ///< As in Busy.
};

/// Keeps one client's locks. One thread renews them. Another, which never waits for a server, tells
/// their holders of a loss.
class Keeper {
 public:
  explicit Keeper(std::unique_ptr<Backend> backend);
  ~Keeper();

  /// No hold if the lock stayed busy for all of `wait`, or the wait was interrupted.
  [[nodiscard]] Taken take(
      std::string_view key, Millis wait, const lock::Options& options,
      const Interrupted& interrupted = [] { return false; });

  [[nodiscard]] const Birthplace& birthplace() const { return birthplace_; }
  [[nodiscard]] Millis term() const { return term_; }

 private:
  friend class Hold;

  struct Tenure {
    Claim claim{};
    Deadline leased_at{};
    Deadline longest{};
    std::function<void(lock::Loss)> on_lost{};  ///< Empty once it has been called.
    bool revoked = false;
  };

  [[nodiscard]] Deadline trusted_until(const Tenure& tenure) const;
  [[nodiscard]] std::optional<lock::Loss> loss_of(const Tenure& tenure) const;
  [[nodiscard]] bool holds(const Claim& claim);
  void release(const Claim& claim) noexcept;

  Millis beat();
  [[nodiscard]] std::vector<Claim> claims_to_renew();
  void withdraw_released();
  Millis watch();

  const Birthplace birthplace_;
  const std::unique_ptr<Backend> backend_;
  const Millis term_;

  std::mutex mutex_;
  std::map<std::string, Tenure> tenures_;  ///< By owner.
  std::vector<Claim> released_;            ///< By an on_lost, for the heartbeat to withdraw.
  Deadline watches_at_ = Deadline::max();
  std::string being_told_;  ///< The owner whose on_lost is running, on the thread `teller_`.
  std::thread::id teller_;
  std::condition_variable told_;

  Periodic watcher_;
  Periodic heartbeat_;  // last, because it wakes the watcher
};

/// A granted claim, until it is released.
class Hold {
 public:
  Hold(Keeper& keeper, Claim claim) : keeper_{keeper}, claim_{std::move(claim)} {}
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() { release(); }

  [[nodiscard]] const Claim& claim() const { return claim_; }
  [[nodiscard]] const Birthplace& birthplace() const { return birthplace_; }
  [[nodiscard]] bool held() const { return keeper_.holds(claim_); }
  void release() noexcept { keeper_.release(claim_); }

 private:
  const Birthplace birthplace_;
  Keeper& keeper_;
  const Claim claim_;
};

[[nodiscard]] Error still_held(std::string_view key, Millis wait, Millis closed_for);

}  // namespace xatm::detail::locks
