#pragma once

#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <vector>
#include <xatm/event.hpp>

#include "recovery/pass.hpp"

namespace xatm::detail {

/// Feeds the caller's sink. Thread-safe.
class Events {
 public:
  explicit Events(EventSink sink) : sink_{std::move(sink)} {}

  void report(const Event& event) noexcept;

  /// Reports what one recovery pass found, leaving out conditions that the last one found too.
  void report_pass(const std::vector<Event>& events);

 private:
  using Condition = std::tuple<Event::Kind, std::string, std::string>;

  EventSink sink_;
  std::mutex mutex_;
  std::set<Condition> standing_;  ///< Passes come one at a time, so this needs no lock.
};

/// A pass as events: its steps and incidents, and the resources that it could not use.
[[nodiscard]] std::vector<Event> events_of(const Scan& scan, const RecoveryReport& report);

/// A failure that stopped a whole pass.
[[nodiscard]] Event event_of(const Error& error);

}  // namespace xatm::detail
