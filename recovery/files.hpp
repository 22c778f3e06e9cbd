#pragma once

#include <span>
#include <string>
#include <vector>
#include <xatm/xatm.hpp>

// What `exec` and `batch` write on a file:// resource.

namespace xatm::cli {

/// CSV for a program to read: UTF-8, commas and LF, with each value exactly as it is.
class CsvOutput {
 public:
  explicit CsvOutput(const NewFile& file) : file_{file} {}

  /// @throws Error  Errc::conversion for text that a spreadsheet would run as a formula.
  void add(std::span<const Value> row);
  void finish() { file_.write(std::exchange(text_, {})); }

 private:
  NewFile file_;
  std::string text_;
};

/// `source` is a path, or - for standard input.
[[nodiscard]] std::string read_source(const std::string& source);

/// In place of its {}, what no other transaction has. They sort in the order that they began.
[[nodiscard]] std::string name_for_chunk(const std::string& pattern, const Transaction& tx);

}  // namespace xatm::cli
