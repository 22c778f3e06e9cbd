#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <iosfwd>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/descriptor.hpp"
#include "support/wait.hpp"

namespace xatm::test {

using Arguments = std::vector<std::string>;

[[nodiscard]] inline Arguments joined(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// What a process left behind.
struct Finished {
  /// As a shell reports it: the exit status, or 128 plus the signal that ended the process.
  int status = 0;
  std::string out;
  std::string err;
};

inline constexpr int killed_status = 128 + SIGKILL;

std::ostream& operator<<(std::ostream& stream, const Finished& finished);

enum class Output : std::uint8_t {
  kept,      ///< For out() and Finished.
  streamed,  ///< To next_line(), with errors going to this process's own stderr.
};

/// A child process. Any thread may kill it; the destructor does.
class Child {
 public:
  /// The first word is looked for on the PATH. `variables` are as in "NAME=VALUE".
  explicit Child(const Arguments& command, Output output = Output::kept,
                 const Arguments& variables = {});
  ~Child();

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }
  [[nodiscard]] bool running();
  /// All that it has printed so far.
  [[nodiscard]] std::string out() const;
  /// Waits for a line of streamed output. Nothing once that has ended.
  std::optional<std::string> next_line();

  /// Writes to its standard input. Text sent to a dead child is dropped.
  void send(std::string_view text);

  /// Sends SIGKILL, and returns once the process is gone and its locks are free.
  void kill();

  /// Ends its input and waits for it to exit. Throws if that takes longer than `bound`.
  Finished finish(std::chrono::seconds bound = patience);
  /// The same with no bound, and so with no polling.
  Finished wait();

 private:
  void reap(int flags);

  Descriptor in_;
  Descriptor out_;
  Descriptor err_;
  Descriptor stream_;
  std::string unread_;  // of the stream
  pid_t pid_ = 0;
  std::mutex mutex_;
  std::optional<int> status_;  // once set, pid_ may name someone else's process
};

/// `command`, such that it dies with the thread that starts it.
[[nodiscard]] Arguments tethered(Arguments command);

/// Returns `finished`, or throws with its output if `command` failed.
Finished succeeded(std::string_view command, Finished finished);

/// Runs a command to its end, and throws with its output unless it succeeds.
Finished run_checked(const Arguments& command, std::chrono::seconds bound = patience);

}  // namespace xatm::test
