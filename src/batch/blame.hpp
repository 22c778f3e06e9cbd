#pragma once

#include <exception>
#include <xatm/error.hpp>

namespace xatm::detail {

/// Whether the failure that rolled a chunk back is known to be about data. Any other would befall
/// good items too, so it must stop the run rather than set them aside.
[[nodiscard]] bool is_about_data(const Error& error);

/// Whether an exception of the work's own rejects an item, as against reporting on the machine.
[[nodiscard]] bool is_rejection(const std::exception& exception);

}  // namespace xatm::detail
