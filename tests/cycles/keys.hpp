#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace xatm::test::cycles {

/// The first is on MySQL, and the others are on PostgreSQL.
inline constexpr std::array resources{"orders", "ledger", "archive"};

[[nodiscard]] constexpr std::size_t home_of(std::int64_t key) {
  return static_cast<std::size_t>(key) % resources.size();
}

/// Work falls on this many consecutive keys.
inline constexpr std::int64_t live_keys = 36;

/// Keys retire as work commits, so lists stay short.
[[nodiscard]] constexpr std::int64_t first_live_key(std::int64_t commits) { return commits / 8; }

}  // namespace xatm::test::cycles
