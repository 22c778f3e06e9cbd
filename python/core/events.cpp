#include "events.hpp"

#include <array>

#include "base/text.hpp"

namespace xatm::python {

EventSink EventQueue::sink_of(const std::shared_ptr<EventQueue>& queue) {
  const std::shared_ptr<EventQueue> held{queue.get(), [queue](EventQueue* /*same*/) {
                                           const std::lock_guard lock{queue->mutex_};
                                           queue->has_ended_ = true;
                                           queue->changed_.notify_all();
                                         }};
  return [held](const Event& event) {
    const std::lock_guard lock{held->mutex_};
    held->events_.push_back(event);
    held->changed_.notify_all();
  };
}

void EventQueue::bind(py::module_& module) {
  py::class_<EventQueue, std::shared_ptr<EventQueue>>{module, "EventQueue"}
      .def(py::init<>())
      .def("wait",
           [](EventQueue& self) {
             bool has_events = false;
             without_gil([&] {
               std::unique_lock lock{self.mutex_};
               self.changed_.wait_until(lock, detail::Deadline::max(),
                                        [&] { return self.has_ended_ || !self.events_.empty(); });
               has_events = !self.events_.empty();
             });
             return has_events;
           })
      .def("take", [](EventQueue& self) {
        constexpr std::array kinds{"retried",      "recovered",  "stuck", "unreachable",
                                   "needs_person", "log_failed", "parked"};
        std::deque<Event> taken;
        if (!self.birthplace_.inherited()) {
          const std::lock_guard lock{self.mutex_};
          taken.swap(self.events_);
        }
        py::list events;
        for (const Event& event : taken) {
          events.append(py::make_tuple(kinds.at(static_cast<std::size_t>(event.kind)),
                                       event.transaction, event.resource,
                                       detail::printable(event.message)));
        }
        return events;
      });
}

}  // namespace xatm::python
