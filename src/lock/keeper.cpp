#include "lock/keeper.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "lock/contest.hpp"
#include "lock/key.hpp"

namespace xatm::detail::locks {
namespace {

/// Stands for any longer time, which a Deadline could not hold.
constexpr Millis century = std::chrono::hours{24 * 365 * 100};

Millis time_until(Deadline deadline) { return std::chrono::ceil<Millis>(deadline - Clock::now()); }

}  // namespace

Keeper::Keeper(std::unique_ptr<Backend> backend)
    : backend_{std::move(backend)},
      term_{backend_->term()},
      watcher_{Periodic::until_woken, [this] { return watch(); }},
      heartbeat_{term_ / 3, [this] { return beat(); }} {}

Keeper::~Keeper() {
  std::unique_lock lock{mutex_};
  told_.wait(lock, [this] { return being_told_.empty(); });  // It may yet wake the heartbeat.
}

Taken Keeper::take(std::string_view key, Millis wait, const lock::Options& options,
                   const Interrupted& interrupted) {
  require_lock_key(key);
  if (wait < Millis::zero() || options.max_hold <= Millis::zero()) {
    throw Error{Errc::usage, "the wait is negative, or the maximum hold is not positive",
                "give a wait of 0 or more, and a maximum hold of 1ms or more"};
  }
  const Uncancellable whole;
  Claim claim{std::string{key}, fmt::format("{:016x}{:016x}", random_bits(), random_bits()),
              wall_time()};
  const Attempt last = contest(*backend_, claim, std::min(wait, century), interrupted);
  const auto* grant = std::get_if<Grant>(&last);
  if (grant == nullptr) {
    return {nullptr, std::get<Busy>(last).closed_for};
  }
  claim.token = grant->token;
  auto hold = std::make_unique<Hold>(*this, claim);
  const Deadline now = Clock::now();
  const std::lock_guard lock{mutex_};
  const Tenure& tenure = tenures_[claim.owner] = {
      claim, grant->leased_at, now + std::min(options.max_hold, century), options.on_lost};
  if (trusted_until(tenure) < watches_at_) {
    watcher_.wake();
  }
  if (now > tenure.leased_at + term_ / 3) {
    heartbeat_.wake();
  }
  return {std::move(hold)};
}

// The last sixth of the term is for the holder to stop in, and for clocks that run at other rates.
Deadline Keeper::trusted_until(const Tenure& tenure) const {
  return std::min(tenure.longest, tenure.leased_at + term_ * 5 / 6);
}

std::optional<lock::Loss> Keeper::loss_of(const Tenure& tenure) const {
  const Deadline end = trusted_until(tenure);
  if (tenure.revoked) {
    return lock::Loss::revoked;
  }
  if (Clock::now() < end) {
    return std::nullopt;
  }
  return end == tenure.longest ? lock::Loss::max_hold : lock::Loss::unrenewed;
}

bool Keeper::holds(const Claim& claim) {
  const std::lock_guard lock{mutex_};
  const auto found = tenures_.find(claim.owner);
  return found != tenures_.end() && !loss_of(found->second);
}

void Keeper::release(const Claim& claim) noexcept {
  std::unique_lock lock{mutex_};
  const auto tenure = tenures_.extract(claim.owner);
  if (teller_ == std::this_thread::get_id()) {
    if (tenure) {  // A silent server must not keep the other holders from being told.
      released_.push_back(claim);
      heartbeat_.wake();
    }
    return;
  }
  told_.wait(lock, [&] { return being_told_ != claim.owner; });
  lock.unlock();
  if (tenure) {
    withdraw_quietly(*backend_, claim);
  }
}

// A lost lock is left to expire: its holder may still be stopping.
std::vector<Claim> Keeper::claims_to_renew() {
  std::vector<Claim> claims;
  const std::lock_guard lock{mutex_};
  for (const auto& [owner, tenure] : tenures_) {
    if (!loss_of(tenure)) {
      claims.push_back(tenure.claim);
    }
  }
  return claims;
}

// These would expire anyway, so it is only quicker, and one failure ends the attempt.
void Keeper::withdraw_released() {
  std::unique_lock lock{mutex_};
  const std::vector<Claim> claims = std::exchange(released_, {});
  lock.unlock();
  for (const Claim& claim : claims) {
    backend_->withdraw(claim);
  }
}

Millis Keeper::beat() {
  const Deadline began = Clock::now();
  const Deadline retry = began + term_ / 20;
  Deadline next = began + term_ / 3;
  try {
    const std::vector<Claim> claims = claims_to_renew();
    const std::vector<Renewal> renewals = backend_->renew(claims);
    std::unique_lock lock{mutex_};
    for (std::size_t index = 0; index < claims.size(); ++index) {
      const auto found = tenures_.find(claims[index].owner);
      if (found == tenures_.end() || loss_of(found->second)) {
        continue;  // A late renewal must not revive a lock whose holder may have seen it lost.
      }
      switch (renewals[index]) {
        case Renewal::renewed: found->second.leased_at = began; break;
        case Renewal::unanswered: next = retry; break;
        case Renewal::revoked:
          found->second.revoked = true;
          watcher_.wake();
          break;
      }
    }
    lock.unlock();
    withdraw_released();
  } catch (const std::exception&) {
    next = retry;  // If it lasts, the watcher tells the holders.
  }
  return time_until(next);
}

Millis Keeper::watch() {
  std::unique_lock lock{mutex_};
  // It wakes even with nothing to watch, so that taking a lock seldom has to wake it.
  Deadline next = Clock::now() + term_ / 3;
  watches_at_ = Deadline::max();
  for (auto entry = tenures_.begin(); entry != tenures_.end();) {
    Tenure& tenure = entry->second;
    const auto loss = loss_of(tenure);
    if (!loss || !tenure.on_lost) {
      next = loss ? next : std::min(next, trusted_until(tenure));
      ++entry;
      continue;
    }
    being_told_ = entry->first;
    teller_ = std::this_thread::get_id();
    auto tell = std::exchange(tenure.on_lost, nullptr);
    lock.unlock();
    try {
      std::exchange(tell, nullptr)(*loss);
    } catch (...) {  // Dropped, as Options says.
    }
    lock.lock();
    entry = tenures_.upper_bound(std::exchange(being_told_, {}));
    told_.notify_all();
  }
  watches_at_ = next;
  return time_until(next);
}

Error still_held(std::string_view key, Millis wait, Millis closed_for) {
  if (closed_for > Millis::zero()) {
    return {Errc::lock_timeout,
            fmt::format("the lock '{}' may be held by another: its Redis has just been started, "
                        "emptied or promoted, and may have forgotten a holder",
                        printable(key)),
            fmt::format("wait {} longer, by when any such holder has stopped",
                        format_duration(std::chrono::ceil<std::chrono::seconds>(closed_for)))};
  }
  return {Errc::lock_timeout,
          fmt::format("the lock '{}' is held by another{}", printable(key),
                      wait > Millis::zero() ? ", after a wait of " + format_duration(wait) : ""),
          "wait longer, or see who has it with `xatm locks`"};
}

}  // namespace xatm::detail::locks
