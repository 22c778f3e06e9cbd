#pragma once

#include <xatm/manager.hpp>

namespace xatm::detail {

/// For the libraries that are built on top of the core.
struct Access {
  static Coordinator& coordinator(const Manager& manager) { return manager.coordinator(); }
};

/// @throws Error  if the Manager was moved from, or inherited through fork().
[[nodiscard]] inline Coordinator& coordinator_of(const Manager& manager) {
  return Access::coordinator(manager);
}

}  // namespace xatm::detail
