#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "base/unique_fd.hpp"

namespace xatm::cli {

/// What a shell adds to the number of the signal that ended a command.
constexpr int signalled = 128;

/// A process that kills a process group if this one dies, even of SIGKILL.
class Guard {
 public:
  /// Returns once the process is ready.
  Guard();
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  /// Leaves the group alone.
  ~Guard();

  /// For the child of a fork that leads a new group. It is safe in a signal handler.
  [[nodiscard]] bool watch_caller() const noexcept;

 private:
  detail::UniqueFd cancellation_;
  pid_t pid_ = 0;
};

/// A command in a process group of its own, which is lent the terminal if it asks for it.
class Supervised {
 public:
  /// @throws std::system_error  if it cannot be started.
  explicit Supervised(std::vector<std::string> command);
  Supervised(const Supervised&) = delete;
  Supervised& operator=(const Supervised&) = delete;
  ~Supervised();

  /// Goes to the whole group.
  void signal(int number) const;
  /// As a shell reports it, once the command itself has ended. Call it after each SIGCHLD.
  [[nodiscard]] std::optional<int> status();
  [[nodiscard]] bool group_is_gone();

 private:
  Guard guard_;
  detail::UniqueFd terminal_;
  pid_t pid_ = 0;
  bool wants_terminal_ = false;
  std::optional<int> status_;
};

}  // namespace xatm::cli
