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

  struct Item {
    std::uint64_t line = 0;
    Values cells;           ///< Text or NULL, one for each heading.
    std::string reject_id;  ///< In a file of rejects.
  };
  /// An Errc::usage that `take` throws gains the file's name.
  void for_each_item(const std::function<Reading(const Item&)>& take) const;
  /// By the items' numbers, from 1.
  [[nodiscard]] std::map<std::uint64_t, std::uint64_t> lines_of(
      const std::set<std::uint64_t>& items) const;

  [[nodiscard]] Error in_file(const Error& error) const;

 private:
  void read(const CsvFormat& format, const std::function<Reading(CsvRow&)>& take) const;
  void take_header(const CsvRow& row);
  void pass_titles(const Plan& plan) const;
  void take_cells(CsvRow& row, Item& item) const;

  std::string name_;
  detail::File file_;
  CsvFormat format_;
  CsvRow header_;
  std::vector<std::string> headings_;
  enum class Use : std::uint8_t { value, unnamed, remark, reject_id };
  std::vector<Use> uses_;  ///< Of each cell of a row.
  bool has_marks_ = false;
};

}  // namespace xatm::cli
