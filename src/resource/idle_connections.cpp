#include "resource/idle_connections.hpp"

#include <algorithm>
#include <tuple>
#include <typeinfo>

namespace xatm::detail {
namespace {

// A server takes a moment to notice that a connection has been closed.
constexpr Millis first_pause_for_room{10};
constexpr Millis longest_pause_for_room{250};

}  // namespace

IdleConnections::IdleConnections(std::shared_ptr<Group> group, const ConnectionSettings& settings,
                                 const Participant& participant, Use use)
    : group_{std::move(group)}, settings_{settings}, participant_{participant}, use_{use} {
  const std::lock_guard lock{group_->mutex_};
  group_->pools_.push_back(this);
}

IdleConnections::~IdleConnections() {
  const std::lock_guard lock{group_->mutex_};
  std::erase(group_->pools_, this);
}

std::unique_ptr<Connection> IdleConnections::take() {
  const std::lock_guard lock{mutex_};
  return idle_.take(waiting_);
}

std::unique_ptr<Connection> IdleConnections::await(Millis pause) {
  std::unique_lock lock{mutex_};
  ++waiting_;
  returned_.wait_for(lock, pause, [this] { return idle_.size() > 0; });
  --waiting_;
  return idle_.take(0);
}

std::unique_ptr<Connection> IdleConnections::open(const Opener& opener) {
  // An errand gives up first. The transaction that ran it then frees its own connection, which may
  // be the only way for the others to get on.
  const Millis patience = settings_.connect_timeout / (use_ == Use::errands ? 4 : 1);
  const Deadline start = Clock::now();
  bool full = has_queue();
  for (Millis pause = first_pause_for_room;; pause = std::min(2 * pause, longest_pause_for_room)) {
    if (auto returned = full ? await(pause) : nullptr) {
      return returned;
    }
    try {
      return opener();
    } catch (const Error& error) {
      full = participant_.is_full(error);
      if (!full || Clock::now() - start >= patience) {
        throw;
      }
    }
    const bool presses = use_ == Use::errands || Clock::now() - start >= patience / 2;
    make_room(presses ? Reserve::close : Reserve::keep);
  }
}

// This resource's pools come first, and the fullest of those. Another resource may well be on
// another server, so its pools only give what they have beyond one.
void IdleConnections::make_room(Reserve reserve) {
  const std::lock_guard lock{group_->mutex_};
  IdleConnections* giver = nullptr;
  std::tuple<bool, std::size_t, bool> best;
  for (IdleConnections* other : group_->pools_) {
    const bool same = other->settings_.resource == settings_.resource;
    const std::size_t kept = same && reserve == Reserve::close ? 0 : 1;
    const std::size_t idle = other->spare();
    const std::tuple rank{same, idle, other->use_ == Use::transactions};
    if (other != this && typeid(other->participant_) == typeid(participant_) && idle > kept &&
        rank > best) {
      giver = other;
      best = rank;
    }
  }
  if (giver != nullptr) {
    giver->take().reset();
  }
}

std::size_t IdleConnections::spare() {
  const std::lock_guard lock{mutex_};
  return idle_.size() - std::min(idle_.size(), waiting_);
}

bool IdleConnections::has_queue() {
  const std::lock_guard lock{mutex_};
  return waiting_ > 0;
}

void IdleConnections::put(std::unique_ptr<Connection> connection) {
  const std::lock_guard lock{mutex_};
  idle_.put(std::move(connection));
  returned_.notify_one();
}

void IdleConnections::put_if_needed(std::unique_ptr<Connection> connection) {
  if (spare() == 0) {
    put(std::move(connection));
  }
}

}  // namespace xatm::detail
