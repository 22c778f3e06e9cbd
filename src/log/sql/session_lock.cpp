#include "log/sql/session_lock.hpp"

namespace xatm::detail {
namespace {

constexpr Millis longest_renewal_pause{1000};
constexpr Millis retake_pause{100};

Millis renewal_pause(const LogConnections& connections) {
  return std::min(longest_renewal_pause, connections.owner_timeout() / 4);
}

}  // namespace

SessionLock::~SessionLock() {
  if (renewal_) {
    reopening_.reset();
    renewal_.reset();
    store_->stop_keeping(static_cast<Epoch>(number_));
  }
}

bool SessionLock::try_take(std::uint64_t number) {
  number_ = number;
  if (!take()) {
    return false;
  }
  renewal_.emplace(renewal_pause(store_->connections()), [this] { return renew(); });
  if (number != for_recovery) {
    reopening_.emplace(renewal_pause(store_->connections()), [this] { return reopen(); });
  }
  return true;
}

bool SessionLock::take() {
  LogConnections& connections = store_->connections();
  if (!connection_ || !connections.driver().leads_to_primary(*connection_)) {
    held_ = false;
    connection_.reset();
    connection_ = connections.connect();
  }
  const std::string condition =
      held_ ? "1 = 1" : connections.sql().takes_lock(table_.lock(number_));
  held_ = connection_->ask("SELECT " + condition)[0][0].as<bool>();
  return held_;
}

Millis SessionLock::renew() noexcept {
  try {
    if (take()) {
      return renewal_pause(store_->connections());
    }
  } catch (const std::exception&) {
    // The job's own work, and its recovery passes, report a server that is out of reach.
  }
  return retake_pause;
}

Millis SessionLock::reopen() noexcept {
  try {
    if (store_->has_lapsed()) {
      static_cast<void>(store_->write([](Records&) {}));
    }
  } catch (const std::exception&) {
    // As above.
  }
  return renewal_pause(store_->connections());
}

}  // namespace xatm::detail
