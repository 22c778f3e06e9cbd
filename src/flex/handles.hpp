#pragma once

#include <memory>
#include <xatm/error.hpp>

#include "api/handles.hpp"

namespace xatm::detail {

/// What a public handle owns.
/// @throws Error  if it was moved from, or inherited through fork().
template <class State>
[[nodiscard]] State& usable_state(const std::unique_ptr<State>& state) {
  if (!state) {
    throw Error{Errc::usage, "the object has been moved from", "use the one that it was moved to"};
  }
  state->birthplace().refuse_if_inherited();
  return *state;
}

template <class State>
void move_state(std::unique_ptr<State>& to, std::unique_ptr<State>& from) noexcept {
  if (&to != &from) {
    dispose(to);
    to = std::move(from);
  }
}

}  // namespace xatm::detail
