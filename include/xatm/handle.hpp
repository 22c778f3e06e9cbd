#pragma once

#include <memory>

namespace xatm::detail {

/// Destroys what a public class owns, unless this process merely inherited it through fork().
template <class State>
struct Dispose {
  Dispose() = default;
  Dispose(std::default_delete<State> /*plain*/) noexcept {}
  void operator()(State* state) const noexcept;
};

/// It makes a class one that can be moved, but not copied.
template <class State>
using Handle = std::unique_ptr<State, Dispose<State>>;

}  // namespace xatm::detail
