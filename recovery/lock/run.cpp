#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "../output.hpp"
#include "arguments.hpp"
#include "lock/keeper.hpp"
#include "supervised.hpp"

namespace xatm::cli {
namespace {

using detail::Clock;
using detail::Millis;

// The statuses that a shell gives.
constexpr int not_executable = 126;
constexpr int not_found = 127;

/// From its making on, the signals to pass on, and SIGCHLD, wait until they are asked for.
class Signals {
 public:
  Signals() {
    ::sigemptyset(&set_);
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
      struct sigaction action {};
      if (::sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {  // nohup
        ::sigaddset(&set_, number);
      }
    }
    ::sigaddset(&set_, SIGCHLD);
    ::pthread_sigmask(SIG_BLOCK, &set_, nullptr);
  }

  /// One to pass on. It returns early, with none, on SIGCHLD.
  [[nodiscard]] std::optional<int> next(Millis patience) const {
    const timespec time{patience.count() / 1000, patience.count() % 1000 * 1'000'000};
    const int number = ::sigtimedwait(&set_, nullptr, &time);
    return number > 0 && number != SIGCHLD ? std::optional{number} : std::nullopt;
  }

 private:
  sigset_t set_{};
};

std::string_view reason_for(lock::Loss loss) {
  switch (loss) {
    case lock::Loss::revoked: return "it was broken, or its server has forgotten it";
    case lock::Loss::max_hold: return "--max-hold is over";
    default: return "it could not be renewed in time";
  }
}

/// The holder is told with a sixth of the term left, so all of this ends before the lease does.
void stop(Supervised& command, const Signals& signals, Millis term) {
  const auto end = Clock::now() + term / 8;
  command.signal(SIGTERM);
  while (!command.group_is_gone() && Clock::now() < end) {
    static_cast<void>(signals.next(std::chrono::ceil<Millis>(end - Clock::now())));
  }
  command.signal(SIGKILL);
  while (!command.status()) {
    static_cast<void>(signals.next(term));
  }
}

/// Nothing if the lock was lost first. A signal may end a shell sooner than its children, and they
/// then get one more TTL under the lock.
std::optional<int> see_through(Supervised& command, const detail::locks::Hold& hold,
                               const Signals& signals, Millis ttl, Millis term) {
  bool told_to_end = false;
  std::optional<detail::Deadline> stragglers_until;
  for (;;) {
    const auto status = command.status();
    if (!hold.held()) {  // Even if it has ended, it may have run on without the lock.
      stop(command, signals, term);
      return std::nullopt;
    }
    if (status) {
      if ((!told_to_end && *status < signalled) || command.group_is_gone()) {
        return status;
      }
      stragglers_until = stragglers_until.value_or(Clock::now() + ttl);
      if (Clock::now() > *stragglers_until) {
        command.signal(SIGKILL);
        return status;
      }
    }
    if (const auto number = signals.next(Millis{200})) {
      told_to_end = told_to_end || (*number != SIGUSR1 && *number != SIGUSR2);
      command.signal(*number);
    }
  }
}

}  // namespace

ExitStatus run_locked(const LockArguments& arguments) {
  if (arguments.command.empty()) {
    throw Error{Errc::usage, "there is no command to run", "end the line with KEY -- COMMAND"};
  }
  const Signals signals;
  std::atomic loss = lock::Loss::unrenewed;
  lock::Options options = arguments.options;
  options.on_lost = [&loss](lock::Loss how) {
    loss = how;
    ::kill(::getpid(), SIGCHLD);
  };
  detail::locks::Keeper keeper{detail::locks::open_backend(arguments.servers)};
  std::optional<int> interruption;
  const auto interrupted = [&] {
    interruption = interruption ? interruption : signals.next({});
    return interruption.has_value();
  };
  const auto [hold, closed_for] = keeper.take(arguments.key, arguments.wait, options, interrupted);
  if (interrupted()) {
    return ExitStatus{signalled + *interruption};
  }
  if (!hold) {
    throw detail::locks::still_held(arguments.key, arguments.wait, closed_for);
  }

  ::setenv("XATM_LOCK_KEY", arguments.key.c_str(), 1);
  ::setenv("XATM_LOCK_TOKEN", std::to_string(hold->claim().token).c_str(), 1);
  try {
    Supervised command{arguments.command};
    if (const auto status =
            see_through(command, *hold, signals, arguments.servers.ttl, keeper.term())) {
      return ExitStatus{*status};
    }
  } catch (const std::system_error& error) {
    complain({Errc::usage,
              fmt::format("cannot run '{}': {}", arguments.command.front(), error.code().message()),
              "name a program and its arguments; for a shell's syntax, use sh -c"});
    return ExitStatus{error.code().value() == ENOENT ? not_found : not_executable};
  }
  complain({Errc::timeout,
            fmt::format("lost the lock '{}', and stopped the command: {}", arguments.key,
                        reason_for(loss)),
            "see how far the command got before you run it again"});
  return ExitStatus::unfinished;
}

}  // namespace xatm::cli
