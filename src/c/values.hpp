#pragma once

#include <xatm/xatm.h>

#include <span>
#include <vector>
#include <xatm/value.hpp>

// NOLINTNEXTLINE(readability-identifier-naming)
struct xatm_rows {
  void add(xatm::Values row);

  std::vector<xatm::Values> held;
  std::vector<std::vector<xatm_value>> cells;  ///< They point into `held`.
};

namespace xatm::c {

[[nodiscard]] Values values_of(const xatm_value* values, std::size_t count);

}  // namespace xatm::c
