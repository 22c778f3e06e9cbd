#pragma once

#include <functional>
#include <stdexcept>
#include <string_view>

#include "harness/clock.hpp"

// An interrupted run unwinds, so that destructors clear the servers. The load drivers and the
// rounds look at the flag; a lesson's own long loops and waits must too.
namespace xatm::bench {

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error{"interrupted"} {}
};

/// From now on SIGINT, SIGTERM and SIGHUP only raise the flag.
void stop_on_signals();

/// The signal that asked for the stop, or 0.
[[nodiscard]] int stop_signal();
[[nodiscard]] inline bool stop_requested() { return stop_signal() != 0; }

/// @throws Interrupted
void throw_if_stopped();

/// Sleeps, but not for long once a stop is requested. Never throws, so it suits think time.
void pause_for(Milliseconds duration);
void pause_until(Instant end);

/// Asks after each `pause` until `reached` is true. `what` completes "waiting for".
/// @throws std::runtime_error  after a minute; Interrupted.
void await(std::string_view what, const std::function<bool()>& reached,
           Milliseconds pause = Milliseconds{1});

}  // namespace xatm::bench
