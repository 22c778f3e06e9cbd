#pragma once

#include <vector>

#include "plan.hpp"
#include "spelling.hpp"

namespace xatm::cli {

/// Reads a file's cells as the values that their columns need. An item holds the cells themselves,
/// so that it stays the same item when a column is widened.
class Cells {
 public:
  /// `plan` is bound to the file's headings, and must outlive it.
  Cells(const Plan& plan, const Conventions& conventions, char separator);

  /// @throws Error  Errc::conversion for a bad value, and Errc::usage for an ambiguous one.
  [[nodiscard]] Value read(std::size_t column, const Value& cell);
  /// The same, and whether it fits.
  void check(std::size_t column, const Value& cell);

 private:
  struct Reader {
    const Plan::Uses* uses;
    Spelling spelling;
    bool is_binary = false;
  };

  [[nodiscard]] Value spell(Reader& reader, const std::string& text);
  void require_plain(const Reader& reader, const std::string& text) const;

  Conventions conventions_;
  char separator_;
  std::vector<Reader> readers_;
};

}  // namespace xatm::cli
