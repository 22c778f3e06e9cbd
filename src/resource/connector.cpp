#include "resource/connector.hpp"

namespace xatm::detail {

std::unique_ptr<Connection> Connector::open(Opener opener, Deadline deadline) {
  if (deadline == Deadline::max()) {
    return idle_.open(opener);
  }
  std::unique_lock lock{mutex_};
  if (!changed_.wait_until(lock, deadline, [this] { return sweep_locked() < most_; })) {
    return nullptr;
  }
  std::list<Attempt> fresh(1);  // listed only once its thread has started
  Attempt& attempt = fresh.front();
  attempt.thread.emplace([this, &attempt, opener = std::move(opener)] { run(attempt, opener); });
  attempts_.splice(attempts_.end(), fresh);

  changed_.wait_until(lock, deadline, [&] { return attempt.done; });
  auto connection = std::move(attempt.connection);
  const std::exception_ptr failure = attempt.failure;
  attempt.awaited = false;
  sweep_locked();
  changed_.notify_all();
  if (failure) {
    std::rethrow_exception(failure);
  }
  return connection;
}

void Connector::run(Attempt& attempt, const Opener& opener) {
  std::unique_lock lock{mutex_, std::defer_lock};
  try {
    auto connection = idle_.open(opener);
    lock.lock();
    if (attempt.awaited) {
      attempt.connection = std::move(connection);
    } else {
      idle_.put_if_needed(std::move(connection));
    }
  } catch (...) {
    if (!lock) {
      lock.lock();
    }
    attempt.failure = std::current_exception();
  }
  attempt.done = true;
  changed_.notify_all();
}

std::size_t Connector::sweep_locked() {
  attempts_.remove_if([](const Attempt& attempt) { return attempt.done && !attempt.awaited; });
  return attempts_.size();
}

void Connector::finish() noexcept {
  std::unique_lock lock{mutex_};
  changed_.wait_until(lock, Deadline::max(), [this] { return sweep_locked() == 0; });
}

}  // namespace xatm::detail
