#include "lock/contest.hpp"

#include <fmt/format.h>

#include <optional>
#include <thread>

namespace xatm::detail::locks {
namespace {

constexpr std::chrono::seconds longest_outage{5};
constexpr Millis pause_in_outage{50};

Attempt keep_attempting(Backend& backend, Claim& claim, Millis wait,
                        const Interrupted& interrupted) {
  const Deadline end = Clock::now() + wait;
  const IfBusy if_busy = wait > Millis::zero() ? IfBusy::queue : IfBusy::leave;
  std::optional<Deadline> failing_since;
  while (!interrupted()) {
    const Deadline began = Clock::now();
    try {
      Attempt attempt = backend.attempt(claim, if_busy);
      if (const auto* grant = std::get_if<Grant>(&attempt)) {
        if (Clock::now() < grant->leased_at + backend.term() * 2 / 3) {
          return *grant;
        }
        throw Error{Errc::unreachable,
                    fmt::format("the lock's servers took most of {} to grant it",
                                format_duration(backend.term())),
                    "check the servers and the network, or use a longer TTL"};
      }
      failing_since.reset();
      if (Clock::now() >= end) {
        return attempt;
      }
      std::get<Busy>(attempt).wait(end, interrupted);
    } catch (const Error& error) {
      failing_since = failing_since.value_or(began);
      if (!is_outage(error)) {
        throw;
      }
      if (Clock::now() >= std::min(end, *failing_since + longest_outage)) {
        throw Error{Errc::unreachable, error.cause(), error.remedy(), error.server_code()};
      }
      std::this_thread::sleep_for(pause_in_outage);
    }
  }
  return Busy{};
}

}  // namespace

Attempt contest(Backend& backend, Claim& claim, Millis wait, const Interrupted& interrupted) {
  // After a failure the claim is left to expire: asking the servers again would double the wait.
  Attempt last = keep_attempting(backend, claim, wait, interrupted);
  if (std::holds_alternative<Busy>(last)) {
    withdraw_quietly(backend, claim);
  }
  return last;
}

void withdraw_quietly(Backend& backend, const Claim& claim) noexcept {
  try {
    backend.withdraw(claim);
  } catch (const std::exception&) {  // It expires.
  }
}

}  // namespace xatm::detail::locks
