#include "batch/sigterm.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <mutex>
#include <utility>

#include "base/process.hpp"

namespace xatm::detail {
namespace {

enum class Sigterm : std::uint8_t { unwatched, watched, put_off };
std::atomic<Sigterm> sigterm = Sigterm::unwatched;

/// Leaves alone whatever else the program has set.
void replace_handler(void (*expected)(int), void (*wanted)(int)) {
  struct sigaction action {};
  ::sigaction(SIGTERM, nullptr, &action);
  if ((action.sa_flags & SA_SIGINFO) == 0 && action.sa_handler == expected) {
    action.sa_handler = wanted;
    action.sa_flags = SA_RESTART;
    ::sigaction(SIGTERM, &action, nullptr);
  }
}

void put_off_sigterm(int /*signal*/) {
  Sigterm found = Sigterm::watched;
  // Nobody is left to send it again if the last watch has just gone.
  if (!sigterm.compare_exchange_strong(found, Sigterm::put_off) && found == Sigterm::unwatched) {
    static_cast<void>(std::signal(SIGTERM, SIG_DFL));
    ::kill(::getpid(), SIGTERM);
  }
}

}  // namespace

struct SigtermWatch::Watches {
  std::mutex mutex;
  std::condition_variable ended;
  int count = 0;
};

SigtermWatch::Watches*& SigtermWatch::of_this_process() {
  static Watches* current = [] {
    pthread_atfork(nullptr, nullptr, [] {
      sigterm = Sigterm::unwatched;
      replace_handler(put_off_sigterm, SIG_DFL);
      abandon(std::exchange(of_this_process(), new Watches));
    });
    return new Watches;
  }();
  return current;
}

SigtermWatch::SigtermWatch(Millis patience) : all_{*of_this_process()}, patience_{patience} {
  const std::lock_guard lock{all_.mutex};
  if (all_.count++ == 0) {
    sigterm = Sigterm::watched;
    replace_handler(SIG_DFL, put_off_sigterm);
  }
}

SigtermWatch::~SigtermWatch() {
  const Uncancellable whole;
  std::unique_lock lock{all_.mutex};
  if (--all_.count > 0) {
    all_.ended.wait_for(lock, patience_, [] { return !arrived(); });
    return;
  }
  replace_handler(put_off_sigterm, SIG_DFL);
  if (sigterm.exchange(Sigterm::unwatched) == Sigterm::put_off) {
    ::kill(::getpid(), SIGTERM);  // rather than raise(), since this thread may block it
    all_.ended.notify_all();
  }
}

bool SigtermWatch::arrived() { return sigterm == Sigterm::put_off; }

}  // namespace xatm::detail
