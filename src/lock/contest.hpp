#pragma once

#include "lock/backend.hpp"

namespace xatm::detail::locks {

/// Attempts a claim until it is granted, `wait` is over, or it is interrupted. A claim that is not
/// granted is withdrawn.
/// @throws Error  the backend's; an outage only once it has lasted 5 s, or to the end of the wait.
[[nodiscard]] Attempt contest(Backend& backend, Claim& claim, Millis wait,
                              const Interrupted& interrupted);

/// If the servers cannot be told, the claim ends by itself.
void withdraw_quietly(Backend& backend, const Claim& claim) noexcept;

}  // namespace xatm::detail::locks
