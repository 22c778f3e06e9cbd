#include "base/runtime.hpp"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "base/process.hpp"

namespace xatm::detail {
namespace {

class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

class SystemRuntime final : public Runtime {
 public:
  Deadline now() override { return std::chrono::steady_clock::now(); }

  Timestamp wall_time() override {
    return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  }

  std::uint64_t process_id() override { return static_cast<std::uint64_t>(::getpid()); }

  std::uint64_t random_bits() override {
    std::uint64_t bits = 0;
    if (::getentropy(&bits, sizeof bits) != 0) {
      throw std::system_error{errno, std::generic_category(), "getentropy"};
    }
    return bits;
  }

  std::thread spawn(std::function<void()> body) override {
    const AllSignalsBlocked inherited_by_the_thread;
    return std::thread{std::move(body)};
  }

  void wait(std::condition_variable& variable, std::unique_lock<std::mutex>& lock,
            Deadline deadline) override {
    const Uncancellable whole;  // others may hold pointers into the waiter's stack
    variable.wait_until(lock, within_an_hour(deadline));
  }

  void wake(std::condition_variable& variable, Waiters waiters) noexcept override {
    return waiters == Waiters::one ? variable.notify_one() : variable.notify_all();
  }
};

constinit SystemRuntime system_runtime;  // never destroyed, so static objects may use it to the end
constinit thread_local Runtime* current_runtime = &system_runtime;

}  // namespace

Runtime& Runtime::current() { return *current_runtime; }
void Runtime::install(Runtime& runtime) { current_runtime = &runtime; }

Deadline Clock::now() { return Runtime::current().now(); }
Timestamp wall_time() { return Runtime::current().wall_time(); }

}  // namespace xatm::detail
