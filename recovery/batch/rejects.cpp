#include "rejects.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <fstream>

#include "../work_views.hpp"
#include "base/text.hpp"
#include "base/unique_fd.hpp"

namespace xatm::cli {
namespace {

using namespace detail;
namespace fs = std::filesystem;

constexpr std::string_view line_heading = "xatm_line";
constexpr std::string_view cause_heading = "xatm_error";

/// A formula, or what would come back as a number or a date in another spelling.
bool needs_mark(std::string_view text) {
  constexpr std::size_t exact_digits = 15;
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (!digits.empty() && std::ranges::all_of(digits, is_digit)) {
    return digits.size() > exact_digits || (digits.size() > 1 && digits.front() == '0');
  }
  return text.empty() || text.find_first_of("=+-@'\\ \t\r\n.,0123456789") == 0;
}

Error unwritable(const fs::path& file) {
  return {Errc::usage, fmt::format("cannot write {}: {}", file.string(), errno_text(errno)),
          "run it again with --rejects in a writable directory; the log keeps what was set aside"};
}

fs::path directory_of(const fs::path& file) { return fs::absolute(file).parent_path(); }

}  // namespace

bool is_remark(std::string_view heading) {
  return equal_but_for_case(heading, line_heading) || equal_but_for_case(heading, cause_heading);
}

Value unmarked(std::string_view cell) {
  if (cell.starts_with("\\x") && cell.size() % 2 == 0 &&
      cell.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string_view::npos) {
    return as_bytes(boost::algorithm::unhex(std::string{cell.substr(2)}));
  }
  return cell.substr(cell.starts_with('\'') ? 1 : 0);
}

// Without the byte order mark, Excel would not take it for UTF-8.
RejectsText::RejectsText(const std::vector<std::string>& headings, char separator)
    : separator_{separator}, text_{"\xEF\xBB\xBF"} {
  Values cells{headings.begin(), headings.end()};
  cells.insert(cells.end(), {line_heading, cause_heading});
  add_line(cells);
}

void RejectsText::add(const Values& cells, std::optional<std::uint64_t> line,
                      const std::string& cause) {
  Values all = cells;
  all.insert(all.end(), {line, cause});
  add_line(all);
}

void RejectsText::add_line(const Values& cells) {
  for (const Value& cell : cells) {
    if (!cell.is_null()) {
      const bool is_time = std::holds_alternative<Timestamp>(cell.variant());
      const std::string text = text_of(cell) + (is_time ? "Z" : "");
      const bool marked = !std::holds_alternative<Bytes>(cell.variant()) && needs_mark(text);
      const char* quote = text.find_first_of("\",;|\t\r\n ") != std::string::npos ? "\"" : "";
      text_ += fmt::format("{0}{1}{2}{0}", quote, marked ? "'" : "",
                           boost::replace_all_copy(text, "\"", "\"\""));
    }
    text_ += separator_;
  }
  text_.back() = '\n';
}

std::string RejectsText::start_of(const fs::path& file) const {
  std::ifstream in{file, std::ios::binary};
  if (!in && errno != ENOENT) {
    throw unwritable(file);
  }
  std::string start(text_.size() + 1, '\0');
  in.read(start.data(), std::ssize(start));
  start.resize(static_cast<std::size_t>(in.gcount()));
  return start;
}

// A run's rejects only grow, so all that it has written is the start of what it writes next.
void RejectsText::require_room_in(const fs::path& file) const {
  if (::access(directory_of(file).c_str(), W_OK) != 0) {
    throw unwritable(file);
  }
  if ((fs::exists(file) && !fs::is_regular_file(file)) || !text_.starts_with(start_of(file))) {
    throw Error{Errc::usage,
                fmt::format("{} holds something other than this run's rejects", file.string()),
                "name another file with --rejects, or remove this one"};
  }
}

void RejectsText::save(const fs::path& file) const {
  if (start_of(file).starts_with(text_)) {
    return;  // another copy of the job has written as much
  }
  require_room_in(file);
  std::string draft = file.string() + ".XXXXXX";
  const UniqueFd out{::mkostemp(draft.data(), O_CLOEXEC)};
  if (!out || ::write(out.get(), text_.data(), text_.size()) != std::ssize(text_) ||
      ::fsync(out.get()) != 0 || ::rename(draft.c_str(), file.c_str()) != 0) {
    const Error error = unwritable(file);
    ::unlink(draft.c_str());
    throw Error{error};
  }
}

}  // namespace xatm::cli
