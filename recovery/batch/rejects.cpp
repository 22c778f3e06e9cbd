#include "rejects.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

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

/// A formula, or what would come back as a number or a date in another spelling.
bool needs_mark(std::string_view text) {
  constexpr std::size_t exact_digits = 15;
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (!digits.empty() && std::ranges::all_of(digits, is_digit)) {
    return digits.size() > exact_digits || (digits.size() > 1 && digits.front() == '0');
  }
  return text.empty() || text.find_first_of("=+-@' \t\r\n.,0123456789") == 0;
}

Error unwritable(const fs::path& file) {
  return {Errc::usage, fmt::format("cannot write {}: {}", file.string(), errno_text(errno)),
          "run it again with --rejects in a writable directory; the log keeps what was set aside"};
}

}  // namespace

// Without the byte order mark, Excel would not take it for UTF-8.
RejectsFile::RejectsFile(fs::path file, const std::vector<std::string>& headings, char separator,
                         Growth growth)
    : file_{std::move(file)}, separator_{separator}, growth_{growth}, text_{"\xEF\xBB\xBF"} {
  add({headings.begin(), headings.end()});
  header_bytes_ = text_.size();
}

void RejectsFile::add(const Values& cells) {
  for (const Value& cell : cells) {
    if (!cell.is_null()) {
      const std::string text = text_of(cell);
      const char* quote = text.find_first_of("\",;|\t\r\n ") != std::string::npos ? "\"" : "";
      text_ += fmt::format("{0}{1}{2}{0}", quote, needs_mark(text) ? "'" : "",
                           boost::replace_all_copy(text, "\"", "\"\""));
    }
    text_ += separator_;
  }
  text_.back() = '\n';
}

std::string RejectsFile::old_start(std::size_t bytes) const {
  std::ifstream in{file_, std::ios::binary};
  if (!in && errno != ENOENT) {
    throw unwritable(file_);
  }
  std::string start(bytes, '\0');
  in.read(start.data(), std::ssize(start));
  start.resize(static_cast<std::size_t>(in.gcount()));
  return start;
}

void RejectsFile::require_room() const {
  if (::access(fs::absolute(file_).parent_path().c_str(), W_OK) != 0) {
    throw unwritable(file_);
  }
  if ((fs::exists(file_) && !fs::is_regular_file(file_)) ||
      !text_.starts_with(
          old_start(growth_ == Growth::only_grows ? text_.size() + 1 : header_bytes_))) {
    throw Error{Errc::usage,
                fmt::format("{} holds something other than this run's rejects", file_.string()),
                "name another file with --rejects"};
  }
}

void RejectsFile::save() const {
  // Another copy of the job may have written as much, or more.
  if ((text_.size() == header_bytes_ && !fs::exists(file_)) ||
      (growth_ == Growth::only_grows && old_start(text_.size()) == text_)) {
    return;
  }
  require_room();
  std::string draft = file_.string() + ".XXXXXX";
  const UniqueFd out{::mkostemp(draft.data(), O_CLOEXEC)};
  if (!out || ::write(out.get(), text_.data(), text_.size()) != std::ssize(text_) ||
      ::fsync(out.get()) != 0 || ::rename(draft.c_str(), file_.c_str()) != 0) {
    const Error error = unwritable(file_);
    ::unlink(draft.c_str());
    throw Error{error};
  }
}

}  // namespace xatm::cli
