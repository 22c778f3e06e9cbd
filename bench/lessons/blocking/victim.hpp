#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "base/unique_fd.hpp"
#include "harness/clock.hpp"

namespace xatm::bench::blocking {

/// A child process that gets ready, waits for its cue, and is then expected to die of SIGKILL.
class Victim {
 public:
  using AwaitCue = std::function<void()>;

  /// Forks, so this process must have no other thread. Returns once `life`, in the child, has
  /// called its argument. The child never returns from here, and destroys nothing that it
  /// inherited.
  /// @throws std::runtime_error  with what `life` threw.
  explicit Victim(const std::function<void(const AwaitCue&)>& life);
  Victim(const Victim&) = delete;
  Victim& operator=(const Victim&) = delete;
  /// Kills the child if it is still there.
  ~Victim();

  /// Gives the cue, and returns the instant at which the child was gone.
  /// @throws std::runtime_error  if it ended in another way.
  Instant cue_and_await_death();

 private:
  /// Waits for the child's end, and returns its status as waitpid() gives it.
  int reap();
  [[noreturn]] void throw_last_words();

  detail::UniqueFd line_;
  pid_t pid_ = 0;  // 0 once reaped, when the number may name another process
};

}  // namespace xatm::bench::blocking
