#pragma once

#include <xatm/error.hpp>
#include <xatm/handle.hpp>

#include "base/process.hpp"

namespace xatm::detail {

/// The source of each public class instantiates this for its own State.
template <class State>
void Dispose<State>::operator()(State* state) const noexcept {
  const Uncancellable whole;
  return state->birthplace().inherited() ? abandon(state) : delete state;
}

/// @throws Error  if it was moved from, or inherited through fork().
template <class State>
[[nodiscard]] State& usable_state(const Handle<State>& state) {
  if (!state) {
    throw Error{Errc::usage, "the object has been moved from", "use the one that it was moved to"};
  }
  state->birthplace().refuse_if_inherited();
  return *state;
}

}  // namespace xatm::detail
