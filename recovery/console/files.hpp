#pragma once

#include <map>
#include <string_view>

namespace xatm::cli {

/// The page's files by their paths, which the build copies into the program.
[[nodiscard]] const std::map<std::string_view, std::string_view>& page_files();

}  // namespace xatm::cli
