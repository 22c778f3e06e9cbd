#pragma once

#include <csignal>

#include "base/time.hpp"

namespace xatm::cli {

/// Holds SIGTERM and SIGINT back from now on, so that no round of work is cut short.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&stop_);
    sigaddset(&stop_, SIGTERM);
    sigaddset(&stop_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop_, nullptr);
  }

  [[nodiscard]] bool arrives_within(detail::Millis time) const {
    const timespec pause{time.count() / 1000, time.count() % 1000 * 1'000'000};
    return sigtimedwait(&stop_, nullptr, &pause) > 0;
  }

 private:
  sigset_t stop_{};
};

}  // namespace xatm::cli
