#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "base/temporary_file.hpp"
#include "csv_rows.hpp"
#include "plan.hpp"

namespace xatm::cli {

/// A CSV file as a batch's input. Its errors name the file and the line.
class CsvFile {
 public:
  /// `name` is "-" for standard input. A pipe is copied first, since it is read more than once.
  explicit CsvFile(const std::string& name);

  /// The header is the row that names the most columns that `plan` knows, under any separator.
  void find_header(const Plan& plan);
  [[nodiscard]] const std::vector<std::string>& headings() const { return headings_; }
  [[nodiscard]] char separator() const { return format_.separator; }
  /// Of the first rows.
  [[nodiscard]] std::size_t bytes_per_row() const;

  enum class BadValues : bool { refuse_file, fail_as_items };
  /// `plan` is bound to the headings. An item with a bad value says which after its last one.
  void emit_items(const Plan& plan, const Conventions& conventions, BadValues bad_values,
                  const Batch::Emit& emit) const;

  /// Fails for such an item, as a batch's work does to reject it.
  void require_readable(std::span<const Values> items) const;

  /// The cells of some items as they were written, by their numbers from 1.
  [[nodiscard]] std::map<std::uint64_t, CsvRow> rows_of(const std::set<std::uint64_t>& items) const;

 private:
  void read(const CsvFormat& format, const std::function<Reading(CsvRow&)>& take) const;
  void take_header(const CsvRow& row);
  /// Each has one cell for each heading.
  void for_each_row(const std::function<Reading(CsvRow&)>& take) const;
  [[nodiscard]] Error in_file(const Error& error) const;

  std::string name_;
  detail::File file_;
  CsvFormat format_;
  std::vector<std::string> headings_;
  enum class Use : std::uint8_t { value, unnamed, remark };
  std::vector<Use> uses_;  ///< Of each cell of a row.
};

}  // namespace xatm::cli
