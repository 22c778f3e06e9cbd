#include "csv_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "../output.hpp"
#include "base/text.hpp"
#include "rejects.hpp"
#include "spelling.hpp"

namespace xatm::cli {
namespace {

using namespace detail;

constexpr std::uint64_t last_line_for_header = 100;

std::string heading_in(const std::optional<std::string>& cell) {
  return std::string{trimmed(cell.value_or(""))};
}

bool is_filled(const std::optional<std::string>& cell) { return cell && !cell->empty(); }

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
  pass_titles(plan);
}

void CsvFile::take_header(const CsvRow& row) {
  header_ = row;
  for (const auto& cell : row.cells) {
    const std::string heading = heading_in(cell);
    const auto is = [&](std::string_view name) { return is_heading_of(heading, name); };
    if (is(remarks::table)) {
      throw in_file({Errc::usage,
                     "it lists rows that are still in their table, and would be applied twice",
                     "correct them there, and run their batch again"});
    }
    if (std::ranges::any_of(headings_, is)) {
      throw in_file(
          bad_line(row.line, fmt::format("two columns are named '{}'", heading), "rename one"));
    }
    if (is(remarks::id) || is(remarks::line) || is(remarks::cause)) {
      uses_.push_back(is(remarks::id) ? Use::reject_id : Use::remark);
      has_marks_ = true;
    } else {
      uses_.push_back(heading.empty() ? Use::unnamed : Use::value);
    }
    if (uses_.back() == Use::value) {
      headings_.push_back(heading);
    }
  }
}

// Sorting a sheet can move rows above its header, and a file can hold two tables.
void CsvFile::pass_titles(const Plan& plan) const {
  bool found = false;
  read(format_, [&](const CsvRow& row) {
    if (row.line >= header_.line) {
      return Reading::stop;
    }
    const auto filled = std::ranges::count_if(row.cells, is_filled);
    const auto known = std::ranges::count_if(
        row.cells, [&](const auto& cell) { return plan.knows(heading_in(cell)); });
    if (known > 1 || (row.cells.size() == uses_.size() && filled > std::ssize(headings_) / 2)) {
      throw bad_line(
          row.line,
          fmt::format("this looks like data, but stands above the header on line {}", header_.line),
          "move it below the header, or delete it");
    }
    found = true;
    return Reading::go_on;
  });
  if (found) {
    warn(fmt::format("{}: what stands above the header on line {} is taken for a title", name_,
                     header_.line));
  }
}

void CsvFile::take_cells(CsvRow& row, Item& item) const {
  // Even an empty cell too many is refused: 12,50 without quotes would otherwise be 12.
  if (row.cells.size() != uses_.size()) {
    throw bad_line(
        row.line,
        fmt::format("the header has {} cells, and this row has {}", uses_.size(), row.cells.size()),
        "fill in the row, or quote any cell that holds the separator");
  }
  if (uses_.size() > 1 && row.cells == header_.cells) {
    throw bad_line(row.line, "the header is repeated here", "delete this line");
  }
  item.line = row.line;
  item.cells.clear();
  for (std::size_t index = 0; index < uses_.size(); ++index) {
    auto& cell = row.cells[index];
    if (has_marks_ && cell && cell->starts_with('\'')) {
      cell->erase(0, 1);
    }
    if (uses_[index] == Use::value) {
      item.cells.push_back(cell ? Value{std::move(*cell)} : Value{});
    } else if (uses_[index] == Use::reject_id) {
      item.reject_id = heading_in(cell);
    } else if (uses_[index] == Use::unnamed && is_filled(cell)) {
      throw bad_line(row.line, fmt::format("cell {} has no heading", index + 1),
                     "name its column, or delete it");
    }
  }
}

void CsvFile::for_each_item(const std::function<Reading(const Item&)>& take) const {
  Item item;
  read(format_, [&](CsvRow& row) {
    if (row.line <= header_.line) {
      return Reading::go_on;
    }
    take_cells(row, item);
    return take(item);
  });
}

std::size_t CsvFile::bytes_per_row() const {
  constexpr std::size_t sample = 100;
  std::size_t rows = 0;
  std::size_t bytes = 1;
  for_each_item([&](const Item& item) {
    for (const Value& cell : item.cells) {
      bytes += sizeof cell + cell.as<std::optional<std::string>>().value_or("").size();
    }
    return ++rows < sample ? Reading::go_on : Reading::stop;
  });
  return 1 + bytes / std::max<std::size_t>(rows, 1);
}

std::map<std::uint64_t, std::uint64_t> CsvFile::lines_of(
    const std::set<std::uint64_t>& items) const {
  std::map<std::uint64_t, std::uint64_t> lines;
  std::uint64_t number = 0;
  for_each_item([&](const Item& item) {
    if (items.contains(++number)) {
      lines[number] = item.line;
    }
    return lines.size() < items.size() ? Reading::go_on : Reading::stop;
  });
  return lines;
}

}  // namespace xatm::cli
