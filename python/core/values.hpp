#pragma once

#include <span>
#include <vector>

#include "gil.hpp"
#include "resource/sql/connection.hpp"

namespace xatm::python {

/// Of None, bool, int, float, str, bytes and Value. xatm/values.py makes those of the rest.
[[nodiscard]] Values values_of(const py::handle& sequence);
[[nodiscard]] std::vector<Values> rows_of(const py::handle& sequences);

struct ResultSet {
  std::vector<detail::ResultColumn> columns{};
  const detail::Zone* zone = nullptr;
  std::vector<Values> rows{};
};

/// A pair: each column's name and type, and the rows as tuples.
[[nodiscard]] py::tuple to_python(const ResultSet& set);

}  // namespace xatm::python
