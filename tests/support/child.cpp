#include "support/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <ostream>
#include <stdexcept>

namespace xatm::test {
namespace {

// Output goes to files in memory rather than pipes, so a child never blocks on an unread one.
Descriptor make_capture() {
  return Descriptor{checked(::memfd_create("output", MFD_CLOEXEC), "memfd_create")};
}

std::string contents(const Descriptor& file) {
  struct stat status {};
  checked(::fstat(file.get(), &status), "fstat");
  std::string text(static_cast<std::size_t>(status.st_size), '\0');
  checked(::pread(file.get(), text.data(), text.size(), 0), "pread");
  return text;
}

std::vector<char*> pointers_to(Arguments& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) {
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

Arguments environment_with(const Arguments& variables) {
  Arguments all = variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view inherited{*entry};
    const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
    if (std::ranges::none_of(variables, [&](const auto& own) { return own.starts_with(name); })) {
      all.emplace_back(inherited);
    }
  }
  return all;
}

pid_t spawn(Arguments command, Arguments environment, const std::array<int, 3>& standard_streams) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int source : standard_streams) {
    ::posix_spawn_file_actions_adddup2(&actions, source, target++);
  }
  // A restarted server that inherited a driver's socket would keep that session alive.
  ::posix_spawn_file_actions_addclosefrom_np(&actions, target);

  // The MySQL clients ignore SIGPIPE in this process; a user's shell would not.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t defaults;
  ::sigemptyset(&defaults);
  ::sigaddset(&defaults, SIGPIPE);
  ::posix_spawnattr_setsigdefault(&attributes, &defaults);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error = ::posix_spawnp(&pid, command[0].c_str(), &actions, &attributes,
                                   pointers_to(command).data(), pointers_to(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error{error, std::generic_category(), "cannot run " + command[0]};
  }
  return pid;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Finished& finished) {
  return stream << "status " << finished.status << "\nstdout:\n"
                << finished.out << "stderr:\n"
                << finished.err;
}

Child::Child(const Arguments& command, Output output, const Arguments& variables)
    : out_{make_capture()}, err_{make_capture()} {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  in_ = Descriptor{ends[0]};
  const Descriptor theirs{ends[1]};
  std::array streams{theirs.get(), out_.get(), err_.get()};
  Descriptor writing_end;
  if (output == Output::streamed) {
    checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
    stream_ = Descriptor{ends[0]};
    writing_end = Descriptor{ends[1]};
    streams = {theirs.get(), writing_end.get(), STDERR_FILENO};
  }
  pid_ = spawn(command, environment_with(variables), streams);
}

Child::~Child() { kill(); }

void Child::reap(int flags) {
  int status = 0;
  if (!status_ && ::waitpid(pid_, &status, flags) == pid_) {
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
}

bool Child::running() {
  const std::scoped_lock lock{mutex_};
  reap(WNOHANG);
  return !status_;
}

std::string Child::out() const { return contents(out_); }

std::optional<std::string> Child::next_line() {
  std::size_t end = 0;
  while ((end = unread_.find('\n')) == std::string::npos) {
    std::array<char, 4096> buffer{};
    const ssize_t size = TEMP_FAILURE_RETRY(::read(stream_.get(), buffer.data(), buffer.size()));
    if (size <= 0) {
      return unread_.empty() ? std::nullopt : std::optional{std::exchange(unread_, {})};
    }
    unread_.append(buffer.data(), static_cast<std::size_t>(size));
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

void Child::send(std::string_view text) {
  ::send(in_.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

void Child::kill() {
  const std::scoped_lock lock{mutex_};
  if (!status_) {
    ::kill(pid_, SIGKILL);
    reap(0);
  }
}

Finished Child::finish(std::chrono::seconds bound) {
  ::shutdown(in_.get(), SHUT_WR);
  if (!eventually([this] { return !running(); }, bound)) {
    throw std::runtime_error{
        fmt::format("a child process did not end; it printed:\n{}{}", out(), contents(err_))};
  }
  return wait();
}

Finished Child::wait() {
  ::shutdown(in_.get(), SHUT_WR);
  while (running()) {  // which does the reaping, under the lock
    siginfo_t ended{};
    if (::waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOWAIT) < 0 && errno != EINTR) {
      break;
    }
  }
  const std::scoped_lock lock{mutex_};
  return {status_.value_or(-1), out(), contents(err_)};
}

Arguments tethered(Arguments command) {
  command.insert(command.begin(), {"setpriv", "--pdeathsig", "KILL"});
  return command;
}

Finished succeeded(std::string_view command, Finished finished) {
  if (finished.status != 0) {
    throw std::runtime_error{fmt::format("`{}` ended with status {}:\n{}{}", command,
                                         finished.status, finished.out, finished.err)};
  }
  return finished;
}

Finished run_checked(const Arguments& command, std::chrono::seconds bound) {
  return succeeded(fmt::to_string(fmt::join(command, " ")), Child{command}.finish(bound));
}

}  // namespace xatm::test
