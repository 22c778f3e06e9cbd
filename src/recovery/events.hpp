#pragma once

#include "job/events.hpp"
#include "recovery/pass.hpp"

namespace xatm::detail {

/// A pass as events: its steps and incidents, and the resources that it could not use.
[[nodiscard]] std::vector<Event> events_of(const Scan& scan, const RecoveryReport& report);

/// A failure that stopped a whole pass.
[[nodiscard]] Event event_of(const Error& error);

}  // namespace xatm::detail
