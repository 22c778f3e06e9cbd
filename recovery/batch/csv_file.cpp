#include "csv_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.hpp"
#include "rejects.hpp"
#include "resource/sql/bulk.hpp"
#include "spelling.hpp"

namespace xatm::cli {
namespace {

using namespace detail;

constexpr std::uint64_t last_line_for_header = 100;

std::string heading_in(const std::optional<std::string>& cell) {
  return std::string{trimmed(cell.value_or(""))};
}

std::string name_cell(std::string_view text, std::string_view heading) {
  return fmt::format("'{:.60}' in the column '{}'", printable(text), heading);
}

/// One column's cells as values.
class CellReader {
 public:
  CellReader(const std::vector<Column>& uses, const Conventions& conventions, char separator)
      : uses_{uses}, spelling_{nullptr, conventions, separator} {
    for (const Column& use : uses) {
      if (spelling_.is_verbatim()) {
        spelling_ = Spelling{&use, conventions, separator};
      }
    }
  }

  /// Nothing if it is not of the column's type.
  std::optional<Value> read(const std::optional<std::string>& cell, Marks marks) {
    if (!cell) {
      return Value{};
    }
    if (!is_utf8(*cell)) {
      throw Error{Errc::usage, "is not UTF-8", "save the file as CSV in UTF-8"};
    }
    if (spelling_.is_verbatim()) {
      return marks == Marks::present ? unmarked(*cell) : Value{*cell};
    }
    return spelling_.read(std::string_view{*cell}.substr(cell->starts_with('\'') ? 1 : 0));
  }

  [[nodiscard]] std::string_view wanted() const { return spelling_.wanted(); }

  void require_fit(const Value& value) const {
    for (const Column& use : uses_) {
      if (!std::holds_alternative<Timestamp>(
              value.variant())) {  // which depends on the session's zone
        detail::require_fit(use, value, Zones::utc());
      }
    }
  }

 private:
  const std::vector<Column>& uses_;
  Spelling spelling_;
};

}  // namespace

CsvFile::CsvFile(const std::string& name)
    : name_{name == "-" ? "standard input" : name},
      file_{name == "-" ? ::fdopen(::dup(STDIN_FILENO), "rb") : std::fopen(name.c_str(), "rbe")} {
  const auto unreadable = [&] {
    return Error{Errc::usage, fmt::format("cannot read {}: {}", name_, errno_text(errno)),
                 "name a CSV file, or - for standard input"};
  };
  struct stat status {};
  if (!file_ || ::fstat(::fileno(file_.get()), &status) != 0) {
    throw unreadable();
  }
  if (!S_ISREG(status.st_mode) || name == "-") {
    TemporaryFile copy;
    std::string block(std::size_t{64} << 10U, '\0');
    while (std::feof(file_.get()) == 0) {
      const std::size_t size = std::fread(block.data(), 1, block.size(), file_.get());
      if (std::ferror(file_.get()) != 0) {
        throw unreadable();
      }
      copy.write(block.data(), size);
    }
    copy.rewind();
    file_ = std::move(copy).release();
  }
}

void CsvFile::read(const CsvFormat& format, const std::function<Reading(CsvRow&)>& take) const {
  try {
    read_csv(file_.get(), format, take);
  } catch (const Error& error) {
    throw error.code() == Errc::usage ? in_file(error) : error;
  }
}

Error CsvFile::in_file(const Error& error) const {
  return {Errc::usage, fmt::format("{}: {}", name_, error.cause()), error.remedy()};
}

void CsvFile::find_header(const Plan& plan) {
  CsvRow header;
  std::ptrdiff_t most = 0;
  for (const auto spaces : {CsvFormat::Spaces::are_padding, CsvFormat::Spaces::are_text}) {
    for (const char separator : {',', ';', '\t', '|'}) {
      read({separator, spaces}, [&](const CsvRow& row) {
        const auto known = std::ranges::count_if(
            row.cells, [&](const auto& cell) { return plan.knows(heading_in(cell)); });
        // Spaces are padding only in a file whose header has some too.
        if (known > most || (row.line == header.line && separator == format_.separator &&
                             row.cells == header.cells)) {
          most = known;
          header = row;
          format_ = {separator, spaces, row.line};
        }
        return row.line < last_line_for_header ? Reading::go_on : Reading::stop;
      });
    }
  }
  if (most == 0) {
    throw in_file({Errc::usage,
                   fmt::format("none of its first {} lines names a column that the steps use",
                               last_line_for_header),
                   "save it as CSV in UTF-8, with a header row"});
  }
  take_header(header);
}

void CsvFile::take_header(const CsvRow& row) {
  for (const auto& cell : row.cells) {
    const std::string heading = heading_in(cell);
    if (heading.empty() || is_remark(heading)) {
      uses_.push_back(heading.empty() ? Use::unnamed : Use::remark);
      continue;
    }
    if (std::ranges::any_of(
            headings_, [&](const std::string& other) { return is_heading_of(heading, other); })) {
      throw in_file(
          bad_line(row.line, fmt::format("two columns are named '{}'", heading), "rename one"));
    }
    uses_.push_back(Use::value);
    headings_.push_back(heading);
  }
}

void CsvFile::for_each_row(const std::function<Reading(CsvRow&)>& take) const {
  const std::uint64_t header = format_.strict_from;
  const auto is_filled = [](const auto& cell) { return cell && !cell->empty(); };
  read(format_, [&](CsvRow& row) {
    // Sorting a sheet can move rows above its header, where they would pass for titles.
    if (row.line < header && row.cells.size() == uses_.size() &&
        std::ranges::count_if(row.cells, is_filled) > std::ssize(headings_) / 2) {
      throw bad_line(
          row.line,
          fmt::format("this looks like data, but stands above the header on line {}", header),
          "move it below the header, or delete it");
    }
    if (row.line <= header) {
      return Reading::go_on;
    }
    // Even an empty cell too many is refused: 12,50 without quotes would otherwise be 12.
    if (row.cells.size() != uses_.size()) {
      throw bad_line(row.line,
                     fmt::format("the header has {} cells, and this row has {}", uses_.size(),
                                 row.cells.size()),
                     "fill in the row, or quote any cell that holds the separator");
    }
    for (std::size_t index = uses_.size(); index-- > 0;) {
      if (uses_[index] == Use::unnamed && is_filled(row.cells[index])) {
        throw bad_line(row.line, fmt::format("cell {} has no heading", index + 1),
                       "name its column, or delete it");
      }
      if (uses_[index] != Use::value) {
        row.cells.erase(row.cells.begin() + static_cast<std::ptrdiff_t>(index));
      }
    }
    return take(row);
  });
}

std::size_t CsvFile::bytes_per_row() const {
  constexpr std::size_t sample = 100;
  std::size_t rows = 0;
  std::size_t bytes = 1;
  for_each_row([&](const CsvRow& row) {
    for (const auto& cell : row.cells) {
      bytes += sizeof(Value) + (cell ? cell->size() : 0);
    }
    return ++rows < sample ? Reading::go_on : Reading::stop;
  });
  return 1 + bytes / std::max<std::size_t>(rows, 1);
}

void CsvFile::emit_items(const Plan& plan, const Conventions& conventions, BadValues bad_values,
                         const Batch::Emit& emit) const {
  const Marks marks{std::ranges::count(uses_, Use::remark) > 0};
  std::vector<CellReader> readers;
  readers.reserve(headings_.size());
  for (std::size_t index = 0; index < headings_.size(); ++index) {
    readers.emplace_back(plan.uses(index), conventions, format_.separator);
  }
  Values item;
  for_each_row([&](CsvRow& row) {
    item.resize(headings_.size());
    for (std::size_t index = 0; index < headings_.size(); ++index) {
      CellReader& reader = readers[index];
      try {
        auto value = reader.read(row.cells[index], marks);
        if (!value && bad_values == BadValues::refuse_file) {
          throw Error{Errc::usage, fmt::format("is not {}", reader.wanted()),
                      "correct it, or add --rejects FILE to set such rows aside"};
        }
        if (!value) {
          item.insert(item.end(), {index, reader.wanted()});
        }
        item[index] = value ? std::move(*value) : Value{row.cells[index]};
        if (bad_values == BadValues::refuse_file) {
          reader.require_fit(item[index]);
        }
      } catch (const Error& error) {
        const std::string cell = name_cell(row.cells[index].value_or(""), headings_[index]) + ' ';
        throw bad_line(row.line, (error.code() == Errc::usage ? cell : "") + error.cause(),
                       error.remedy());
      }
    }
    emit(item);
    return Reading::go_on;
  });
}

void CsvFile::require_readable(std::span<const Values> items) const {
  for (const Values& item : items) {
    if (const std::size_t size = headings_.size(); item.size() > size) {
      const auto index = item[size].as<std::size_t>();
      throw std::runtime_error{
          fmt::format("{} is not {}", name_cell(item[index].as<std::string>(), headings_[index]),
                      item[size + 1].as<std::string>())};
    }
  }
}

std::map<std::uint64_t, CsvRow> CsvFile::rows_of(const std::set<std::uint64_t>& items) const {
  std::map<std::uint64_t, CsvRow> rows;
  std::uint64_t number = 0;
  for_each_row([&](const CsvRow& row) {
    if (items.contains(++number)) {
      CsvRow& kept = rows[number] = row;
      for (auto& cell : kept.cells) {
        if (cell && cell->starts_with('\'') && std::ranges::count(uses_, Use::remark) > 0) {
          cell->erase(0, 1);
        }
      }
    }
    return rows.size() < items.size() ? Reading::go_on : Reading::stop;
  });
  return rows;
}

}  // namespace xatm::cli
