#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>
#include <xatm/value.hpp>

// The file of rows that were set aside. A cell that a spreadsheet would run or alter is marked with
// an apostrophe, and the columns that xatm adds show a reader that it is.

namespace xatm::cli {

/// The headings of those columns. Rejects of a file have the first two, and of a table the third.
namespace remarks {
inline constexpr std::string_view line = "xatm_line";
inline constexpr std::string_view id = "xatm_reject";
inline constexpr std::string_view table = "xatm_table";
inline constexpr std::string_view cause = "xatm_error";
}  // namespace remarks

class RejectsFile {
 public:
  /// Whether what it held before must be the start of what it holds next, or may be replaced.
  enum class Growth : bool { only_grows, is_replaced };

  RejectsFile(std::filesystem::path file, const std::vector<std::string>& headings, char separator,
              Growth growth);

  void add(const Values& cells);

  /// @throws Error  Errc::usage if the file cannot be written, or holds anything else.
  void require_room() const;
  /// Writes it whole. With no rows, it makes no new file.
  void save() const;

 private:
  [[nodiscard]] std::string old_start(std::size_t bytes) const;

  std::filesystem::path file_;
  char separator_;
  Growth growth_;
  std::string text_;
  std::size_t header_bytes_ = 0;
};

}  // namespace xatm::cli
