#include "flex/workflow/scheduler.hpp"

#include <system_error>

namespace xatm::detail {

Scheduler::Scheduler(std::size_t most_threads, std::function<void(const TxId&)> task)
    : most_threads_{most_threads}, task_{std::move(task)} {
  threads_.reserve(most_threads_);
}

Scheduler::~Scheduler() { stop(); }

void Scheduler::stop() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  earlier_.notify_all();
  vacancy_.notify_all();
  for (Thread& thread : threads_) {
    thread.join();
  }
}

void Scheduler::add(const TxId& id, Deadline when) {
  const std::lock_guard lock{mutex_};
  Deadline& listed = listed_.try_emplace(id, when).first->second;
  queue_.erase({listed, id});
  listed = std::min(listed, when);
  if (!running_.contains(id)) {
    enqueue(id, listed);
    find_watcher();
  }
}

void Scheduler::remove(const TxId& id) {
  const std::lock_guard lock{mutex_};
  if (const auto entry = listed_.extract(id)) {
    queue_.erase({entry.mapped(), id});
  }
}

void Scheduler::enqueue(const TxId& id, Deadline when) {
  queue_.emplace(when, id);
  if (watched_until_ && when < *watched_until_) {
    earlier_.notify_one();
  }
}

void Scheduler::find_watcher() {
  if (watched_until_ || queue_.empty() || stopping_) {
    return;
  }
  if (threads_.size() > running_.size()) {
    vacancy_.notify_one();
  } else if (threads_.size() < most_threads_) {
    try {
      threads_.emplace_back([this] { work(); });
    } catch (const std::system_error&) {
      // The run stays listed, for a thread that is busy now or one that a later add() starts.
    }
  }
}

std::optional<TxId> Scheduler::await_next(std::unique_lock<std::mutex>& lock) {
  vacancy_.wait(lock, [this] { return !watched_until_ || stopping_; });
  while (!stopping_ && (queue_.empty() || queue_.begin()->first > Clock::now())) {
    const Deadline until = within_an_hour(queue_.empty() ? Deadline::max() : queue_.begin()->first);
    watched_until_ = until;
    earlier_.wait_until(lock, until);
    watched_until_.reset();
  }
  return stopping_ ? std::nullopt : std::optional{queue_.extract(queue_.begin()).value().second};
}

void Scheduler::work() {
  std::unique_lock lock{mutex_};
  while (const auto id = await_next(lock)) {
    listed_.erase(*id);
    running_.insert(*id);
    find_watcher();
    lock.unlock();
    task_(*id);
    lock.lock();
    running_.erase(*id);
    if (const auto again = listed_.find(*id); again != listed_.end()) {
      enqueue(*id, again->second);
    }
  }
}

}  // namespace xatm::detail
