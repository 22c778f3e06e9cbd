#include "supervised.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <tuple>

namespace xatm::cli {
namespace {

void require_system(bool succeeded) {
  if (!succeeded) {
    throw std::system_error{errno, std::generic_category()};
  }
}

/// In the child of a fork. Returns only if it fails, with errno set.
///
/// The command leads the new group, so one that makes a group for itself, as `timeout` does, stays
/// in it. It starts with no signal blocked, and with those that only xatm ignores at their default.
void become_command(const std::vector<char*>& words, const Guard& guard, pid_t parent) {
  // The child tells the guard itself. Were that left to xatm, which may be killed at any moment,
  // the command could start with no guard. The kernel's signal is for when both are killed.
  if (::setpgid(0, 0) != 0 || !guard.watch_caller() || ::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
      ::getppid() != parent) {
    return;
  }
  static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
  static_cast<void>(std::signal(SIGTTOU, SIG_DFL));
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  ::execvp(words[0], words.data());
}

pid_t spawn_guarded(std::vector<std::string>& command, const Guard& guard) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t index = 0; index < command.size(); ++index) {
    words[index] = command[index].data();
  }
  std::array<int, 2> ends{};
  require_system(::pipe2(ends.data(), O_CLOEXEC) == 0);
  const detail::UniqueFd failures{ends[0]};
  detail::UniqueFd childs_end{ends[1]};
  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  require_system(pid >= 0);
  int error = 0;
  if (pid == 0) {
    become_command(words, guard, parent);
    error = errno;
    std::ignore = ::write(childs_end.get(), &error, sizeof error);
    ::_exit(1);
  }
  childs_end = {};
  if (::read(failures.get(), &error, sizeof error) > 0) {
    ::waitpid(pid, nullptr, 0);
    throw std::system_error{error, std::generic_category()};
  }
  return pid;
}

/// It takes no signal, and has a group and a name of its own, so that it outlives whatever is
/// aimed at xatm.
[[noreturn]] void stand_guard(int cancellation) {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  ::setpgid(0, 0);
  ::prctl(PR_SET_NAME, "lock-guard");
  pid_t group = 0;
  char nothing = 0;
  std::ignore = ::write(cancellation, &nothing, 1);
  if (::read(cancellation, &group, sizeof group) == sizeof group &&
      ::read(cancellation, &nothing, 1) <= 0) {
    ::kill(-group, SIGKILL);
  }
  ::_exit(0);
}

}  // namespace

Guard::Guard() {
  std::array<int, 2> ends{};
  require_system(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  detail::UniqueFd watched{ends[0]};
  cancellation_ = detail::UniqueFd{ends[1]};
  pid_ = ::fork();
  require_system(pid_ >= 0);
  if (pid_ == 0) {
    ::close(ends[1]);
    stand_guard(ends[0]);
  }
  watched = {};
  char ready = 0;
  std::ignore = ::read(cancellation_.get(), &ready, 1);  // If it has died, watch_caller() fails.
}

Guard::~Guard() {
  if (::waitpid(pid_, nullptr, WNOHANG) == 0) {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
}

bool Guard::watch_caller() const noexcept {
  const pid_t group = ::getpid();
  return ::send(cancellation_.get(), &group, sizeof group, MSG_NOSIGNAL) == sizeof group;
}

Supervised::Supervised(std::vector<std::string> command)
    : terminal_{::open("/dev/tty", O_RDWR | O_CLOEXEC)} {
  // Both sides ignore Ctrl-Z: the lock and the command must not be suspended apart.
  static_cast<void>(std::signal(SIGTSTP, SIG_IGN));
  static_cast<void>(std::signal(SIGTTOU, SIG_IGN));
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If ignored, it would take the status along.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);                // To hear of its orphans' ends.
  pid_ = spawn_guarded(command, guard_);
}

Supervised::~Supervised() {
  if (::tcgetpgrp(terminal_.get()) == pid_) {
    ::tcsetpgrp(terminal_.get(), ::getpgrp());
  }
}

void Supervised::signal(int number) const {
  ::kill(-pid_, number);
  ::kill(-pid_, SIGCONT);
}

std::optional<int> Supervised::status() {
  int raw = 0;
  for (pid_t child = 0; (child = ::waitpid(-1, &raw, WNOHANG | WUNTRACED)) > 0;) {
    if (WIFSTOPPED(raw)) {
      wants_terminal_ = wants_terminal_ || WSTOPSIG(raw) == SIGTTIN || WSTOPSIG(raw) == SIGTTOU;
    } else if (child == pid_) {
      status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : signalled + WTERMSIG(raw);
    }
  }
  if (wants_terminal_ && ::tcgetpgrp(terminal_.get()) == ::getpgrp()) {
    wants_terminal_ = false;
    ::tcsetpgrp(terminal_.get(), pid_);
    ::kill(-pid_, SIGCONT);
  }
  return status_;
}

bool Supervised::group_is_gone() { return status() && ::kill(-pid_, 0) != 0; }

}  // namespace xatm::cli
