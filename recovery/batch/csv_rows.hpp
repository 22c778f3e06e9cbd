#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <vector>
#include <xatm/error.hpp>

namespace xatm::cli {

struct CsvRow {
  std::uint64_t line = 0;  ///< Where the row begins, from 1.
  /// An empty cell without quotes is nothing.
  std::vector<std::optional<std::string>> cells{};
};

struct CsvFormat {
  enum class Spaces : bool { are_text, are_padding };
  char separator = ',';
  Spaces spaces = Spaces::are_text;  ///< Those around a cell.
  /// Quotes may stand anywhere above this line.
  std::uint64_t strict_from = UINT64_MAX;
};

[[nodiscard]] inline Error bad_line(std::uint64_t line, const std::string& fault,
                                    std::string remedy) {
  return {Errc::usage, "line " + std::to_string(line) + ": " + fault, std::move(remedy)};
}

enum class Reading : bool { stop, go_on };

/// Reads a file from its start, through libcsv, and passes on each row that is not blank.
/// @throws Error  Errc::usage for a quote out of place.
void read_csv(std::FILE* file, const CsvFormat& format,
              const std::function<Reading(CsvRow&)>& take);

}  // namespace xatm::cli
