#include "job/events.hpp"

namespace xatm::detail {

void Events::report(const Event& event) noexcept {
  if (!sink_) {
    return;
  }
  const std::lock_guard lock{mutex_};
  try {
    sink_(event);
  } catch (...) {
    // A faulty sink must not stop a commit half-way.
  }
}

void Events::report_pass(const std::vector<Event>& events) {
  std::set<Standing> standing;
  for (const Event& event : events) {
    const Standing condition{event.kind, event.transaction, event.resource};
    if (event.kind != Event::Kind::recovered) {
      standing.insert(condition);
    }
    if (!standing_.contains(condition)) {
      report(event);
    }
  }
  standing_ = std::move(standing);
}

}  // namespace xatm::detail
