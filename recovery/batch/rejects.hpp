#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>
#include <xatm/value.hpp>

#include "csv_rows.hpp"

// The file of rows that were set aside for good. A cell that a spreadsheet would run or alter is
// marked with an apostrophe, and the column that gives each row's cause shows a reader that it is.

namespace xatm::cli {

enum class Marks : bool { absent, present };

/// Whether it heads one of the columns that xatm adds.
[[nodiscard]] bool is_remark(std::string_view heading);
[[nodiscard]] Value unmarked(std::string_view cell);

class RejectsText {
 public:
  RejectsText(const std::vector<std::string>& headings, char separator);

  /// `line` is where the row stood in its file.
  void add(const Values& cells, std::optional<std::uint64_t> line, const std::string& cause);

  /// @throws Error  Errc::usage if the file cannot be written, or holds what this would not keep.
  void require_room_in(const std::filesystem::path& file) const;
  /// Replaces it whole.
  void save(const std::filesystem::path& file) const;

 private:
  void add_line(const Values& cells);
  [[nodiscard]] std::string start_of(const std::filesystem::path& file) const;

  char separator_;
  std::string text_;
};

}  // namespace xatm::cli
