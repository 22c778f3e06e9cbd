#pragma once

#include <string>
#include <string_view>
#include <xatm/value.hpp>

namespace xatm::detail {

/// The byte form of a list of values, which docs/internals/formats.md describes.
[[nodiscard]] std::string encode_values(const Values& values);
/// @throws Error  Errc::wrong_log
[[nodiscard]] Values decode_values(std::string_view bytes);

}  // namespace xatm::detail
