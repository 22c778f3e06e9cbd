#pragma once

#include <cstdint>

namespace xatm::detail {

/// Whose SQL a server speaks. MariaDB speaks MySQL's.
enum class Dialect : std::uint8_t { mysql, postgres };

}  // namespace xatm::detail
