#include "base/periodic.hpp"

namespace xatm::detail {

Periodic::Periodic(Millis first_pause, std::function<Millis()> task)
    : task_{std::move(task)}, thread_{[this, first_pause] { run(first_pause); }} {}

Periodic::~Periodic() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_one();
}

void Periodic::wake() {
  const std::lock_guard lock{mutex_};
  woken_ = true;
  changed_.notify_one();
}

void Periodic::run(Millis pause) {
  for (;;) {
    {
      std::unique_lock lock{mutex_};
      changed_.wait_for(lock, pause, [this] { return woken_ || stopping_; });
      if (stopping_) {
        return;
      }
      woken_ = false;
    }
    pause = task_();
  }
}

}  // namespace xatm::detail
