#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <xatm/config.hpp>

#include "base/time.hpp"

namespace xatm::detail {

template <class Type>
struct Setting {
  std::string_view key;
  Type Config::*field;
  Type most;
  Type least{1};
};

inline constexpr std::array<Setting<std::size_t>, 3> count_settings{{
    {"pool_size", &Config::pool_size, 1000},
    {"max_attempts", &Config::max_attempts, 10'000},
    {"log_max_mib", &Config::log_max_mib, std::size_t{1} << 20U},
}};

inline constexpr std::array<Setting<Millis>, 7> duration_settings{{
    {"connect_timeout", &Config::connect_timeout, longest_wait},
    {"pool_timeout", &Config::pool_timeout, longest_wait},
    {"lock_timeout", &Config::lock_timeout, longest_wait},
    {"reply_timeout", &Config::reply_timeout, longest_wait},
    {"finish_timeout", &Config::finish_timeout, longest_wait},
    {"recovery_interval", &Config::recovery_interval, longest_wait},
    {"owner_timeout", &Config::owner_timeout, longest_wait, std::chrono::seconds{1}},
}};

/// Checks all but the URLs, which the drivers do.
/// @throws Error  Errc::config
void validate(const Config& config);

}  // namespace xatm::detail
