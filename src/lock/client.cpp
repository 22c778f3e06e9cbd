#include <xatm/lock/lock.hpp>

#include "api/handles.hpp"
#include "lock/keeper.hpp"

namespace xatm::lock {

Lock::Lock(std::unique_ptr<detail::locks::Hold> hold) : hold_{std::move(hold)} {}

Lock::Lock(Lock&& other) noexcept = default;

Lock& Lock::operator=(Lock&& other) noexcept {
  if (this != &other) {
    detail::dispose(hold_);
    hold_ = std::move(other.hold_);
  }
  return *this;
}

Lock::~Lock() { detail::dispose(hold_); }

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

Client::Client(Client&& other) noexcept = default;

Client& Client::operator=(Client&& other) noexcept {
  if (this != &other) {
    detail::dispose(keeper_);
    keeper_ = std::move(other.keeper_);
  }
  return *this;
}

Client::~Client() { detail::dispose(keeper_); }

detail::locks::Keeper& Client::keeper() const {
  if (!keeper_) {
    throw Error{Errc::usage, "this Client was moved from", "use the one that it was moved to"};
  }
  keeper_->birthplace().refuse_if_inherited();
  return *keeper_;
}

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
