#include "base/limits.hpp"

#include <fmt/format.h>

#include <xatm/error.hpp>

namespace xatm::detail {

void require_within(std::string_view what, std::size_t bytes, std::size_t limit) {
  if (bytes > limit) {
    throw Error{Errc::limit,
                fmt::format("{} has {} bytes, and the limit is {}", what, bytes, limit),
                "shorten it"};
  }
}

}  // namespace xatm::detail
