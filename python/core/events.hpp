#pragma once

#include <deque>
#include <memory>
#include <xatm/event.hpp>

#include "base/process.hpp"
#include "base/threads.hpp"
#include "gil.hpp"

namespace xatm::python {

/// Keeps a Manager's events for a thread of Python's. Were they logged at once, a garbage
/// collection could destroy the Manager on one of its own threads.
class EventQueue {
 public:
  /// The queue ends when the last copy of the sink goes.
  [[nodiscard]] static EventSink sink_of(const std::shared_ptr<EventQueue>& queue);
  static void bind(py::module_& module);

 private:
  const detail::Birthplace birthplace_;
  std::mutex mutex_;
  detail::Condition changed_;
  std::deque<Event> events_;
  bool has_ended_ = false;
};

}  // namespace xatm::python
