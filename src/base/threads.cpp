#include "base/threads.hpp"

#include <exception>
#include <utility>
#include <vector>

#include "base/process.hpp"

namespace xatm::detail {

void Latch::open() noexcept {
  {
    const std::lock_guard lock{mutex_};
    open_ = true;
  }
  opened_.notify_all();
}

bool Latch::wait_until(Deadline deadline) {
  std::unique_lock lock{mutex_};
  return opened_.wait_until(lock, deadline, [this] { return open_; });
}

Thread::Thread(std::function<void()> body)
    : native_{Runtime::current().spawn(
          [&runtime = Runtime::current(), body = std::move(body), ended = ended_] {
            Runtime::install(runtime);
            body();
            ended->open();
          })} {}

void Thread::join(Deadline deadline) noexcept {
  const Uncancellable whole;
  if (native_.get_id() == std::this_thread::get_id()) {
    std::terminate();  // as by exit() in a callback. A hang would keep recovery from its branches.
  }
  const auto ended = std::exchange(ended_, nullptr);
  const bool in_time = ended && ended->wait_until(deadline);
  if (native_.joinable()) {
    return in_time ? native_.join() : native_.detach();
  }
}

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::vector<std::exception_ptr> thrown(count);
  {
    std::vector<Thread> others;
    others.reserve(count);
    for (std::size_t index = 1; index < count; ++index) {
      others.emplace_back([&, index] {
        try {
          body(index);
        } catch (...) {
          thrown[index] = std::current_exception();
        }
      });
    }
    if (count > 0) {
      body(0);
    }
  }
  for (const std::exception_ptr& exception : thrown) {
    if (exception) {
      std::rethrow_exception(exception);
    }
  }
}

void sleep_until(Deadline deadline) { Latch{}.wait_until(deadline); }

}  // namespace xatm::detail
