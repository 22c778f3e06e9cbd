#pragma once

#include <ucontext.h>

#include <list>
#include <random>

#include "base/runtime.hpp"

namespace xatm::simulator {

using namespace detail;
using Micros = std::chrono::microseconds;

/// Threads that are paused and killed together.
struct Process {
  std::string name;
  std::size_t stall_odds = 0;  ///< Of its messages, one in so many is slow; 0 for none.
  std::size_t shaken_for =
      0;  ///< Its next steps, after a lost vote or commit, invite a long pause.
  Deadline paused_until{};
};

/// The Runtime of one schedule. Its threads are stacks that take turns on the thread that made it,
/// and time passes only when all of them wait. Nothing but the seed decides their order.
class Scheduler : public Runtime {
 public:
  explicit Scheduler(std::uint64_t seed);
  virtual ~Scheduler();

  /// From 0 to `count` - 1.
  [[nodiscard]] std::size_t pick(std::size_t count) { return dice_() % count; }
  [[nodiscard]] bool one_in(std::size_t count) { return pick(count) == 0; }
  /// About as likely to be of any order of magnitude up to `most`.
  [[nodiscard]] Micros some_time(Micros most);

  [[nodiscard]] Process& process() const { return *running_->process; }
  void start(Process& owner, std::function<void()> body);
  /// Its threads never run again, and nothing of theirs is destroyed. Called by one of them, this
  /// does not return.
  void kill(Process& victim);

  /// Until `deadline`, or until `channel` is signalled.
  void park(const void* channel, Deadline deadline = Deadline::max());
  void signal(const void* channel, Waiters waiters = Waiters::all) noexcept;
  void sleep(Micros time) { park(nullptr, now_ + time); }

  Deadline now() final { return now_; }
  Timestamp wall_time() final;
  std::uint64_t random_bits() final { return dice_(); }
  std::uint64_t process_id() final { return 1; }
  std::thread spawn(std::function<void()> body) final;
  void wait(std::condition_variable& variable, std::unique_lock<std::mutex>& lock,
            Deadline deadline) final;
  void wake(std::condition_variable& variable, Waiters waiters) noexcept final {
    signal(&variable, waiters);
  }

 private:
  struct Fiber {
    Process* process = nullptr;
    Deadline wake_at{};
    const void* channel = nullptr;
    char* stack = nullptr;
    std::function<void()>* body = nullptr;
    ucontext_t context{};
  };

  static void enter();
  void switch_to_next();
  void end_fibers(const std::function<bool(const Fiber&)>& ends);

  std::mt19937_64 dice_;
  Deadline now_{};
  Process director_{"the world"};
  std::list<Fiber> fibers_{{&director_}};
  Fiber* running_ = &fibers_.front();  ///< Null once it has ended.
};

}  // namespace xatm::simulator
