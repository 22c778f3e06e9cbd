#pragma once

#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <vector>
#include <xatm/event.hpp>

namespace xatm::detail {

/// Feeds the caller's sink. Thread-safe.
class Events {
 public:
  explicit Events(EventSink sink) : sink_{std::move(sink)} {}

  void report(const Event& event) noexcept;

  /// Reports what one recovery pass found, leaving out conditions that the last one found too.
  void report_pass(const std::vector<Event>& events);

 private:
  using Standing = std::tuple<Event::Kind, std::string, std::string>;

  EventSink sink_;
  std::mutex mutex_;
  std::set<Standing> standing_;  ///< Passes come one at a time, so this needs no lock.
};

}  // namespace xatm::detail
