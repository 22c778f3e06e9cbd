#include "support/trap.hpp"

#include "support/wait.hpp"

namespace xatm::test {

int Trap::hits() const {
  const std::scoped_lock lock{mutex_};
  return hits_;
}

bool Trap::wait_for_hits(int count) const {
  std::unique_lock lock{mutex_};
  return changed_.wait_for(lock, patience, [&] { return hits_ >= count; });
}

void Trap::release(Effect effect) {
  const std::scoped_lock lock{mutex_};
  released_ = released_.value_or(effect);
  changed_.notify_all();
}

bool Trap::released() const {
  const std::scoped_lock lock{mutex_};
  return released_.has_value();
}

bool Trap::matches(std::string_view message) {
  const std::scoped_lock lock{mutex_};
  return !released_ && message.find(fault_.text) != std::string_view::npos &&
         (!fault_.only_if || fault_.only_if(message)) &&
         (++matches_ == fault_.nth || fault_.nth == Fault::every);
}

Effect Trap::spring() {
  if (fault_.action) {
    fault_.action();
  }
  {
    const std::scoped_lock lock{mutex_};
    ++hits_;
    changed_.notify_all();
  }
  return fault_.effect == Effect::hold ? wait_for_release() : fault_.effect;
}

Effect Trap::wait_for_release() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return released_.has_value(); });
  return released_.value_or(Effect::cut);
}

}  // namespace xatm::test
