#pragma once

#include <xatm/manager.hpp>

namespace xatm::detail {

/// The way behind a Manager, for the libraries that are built on top of the core.
struct Access {
  static Coordinator& coordinator(const Manager& manager) { return manager.coordinator(); }
};

}  // namespace xatm::detail
