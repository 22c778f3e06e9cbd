#include <xatm/lock/lock.hpp>

#include "api/handles.hpp"
#include "lock/keeper.hpp"

namespace xatm::lock {

Lock::Lock(std::unique_ptr<detail::locks::Hold> hold) : hold_{std::move(hold)} {}

detail::locks::Hold& Lock::hold() const {
  if (!hold_) {
    throw Error{Errc::usage, "this Lock was moved from", "use the one that it was moved to"};
  }
  return *hold_;
}

const std::string& Lock::key() const { return hold().claim().key; }

std::int64_t Lock::token() const { return hold().claim().token; }

bool Lock::held() const noexcept {
  return hold_ && !hold_->birthplace().inherited() && hold_->held();
}

void Lock::release() noexcept {
  if (hold_ && !hold_->birthplace().inherited()) {
    const detail::Uncancellable whole;
    hold_->release();
  }
}

Client::Client(const Config& config)
    : keeper_{std::make_unique<detail::locks::Keeper>(detail::locks::open_backend(config))} {}

detail::locks::Keeper& Client::keeper() const { return detail::usable_state(keeper_); }

std::optional<Lock> Client::try_acquire(std::string_view key, const Options& options) {
  auto hold = keeper().take(key, {}, options).hold;
  return hold ? std::optional<Lock>{std::move(hold)} : std::nullopt;
}

Lock Client::acquire(std::string_view key, std::chrono::milliseconds wait, const Options& options) {
  auto [hold, closed_for] = keeper().take(key, wait, options);
  if (!hold) {
    throw detail::locks::still_held(key, wait, closed_for);
  }
  return Lock{std::move(hold)};
}

}  // namespace xatm::lock

template struct xatm::detail::Dispose<xatm::detail::locks::Hold>;
template struct xatm::detail::Dispose<xatm::detail::locks::Keeper>;
