#include "output.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cstdio>
#include <mutex>
#include <utility>

#include "base/text.hpp"

namespace xatm::cli {
namespace {

enum class Line : bool { lasting, passing };

// A closed or full output must not stop a commit, or change its exit status.
void put(std::FILE* stream, const std::string& text, Line line = Line::lasting) {
  static std::mutex mutex;
  static Line last = Line::lasting;
  const std::lock_guard lock{mutex};
  if (std::exchange(last, line) == Line::passing) {
    static_cast<void>(std::fputs("\r\x1b[K", stderr));
  }
  static_cast<void>(std::fputs(text.c_str(), stream));
  static_cast<void>(std::fflush(stream));
}

void put_folded(std::FILE* stream, std::string_view lead, std::string_view prose) {
  winsize window{};
  const bool terminal = ::ioctl(::fileno(stream), TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  const std::string safe = detail::printable(prose);
  std::string text = detail::printable(lead);
  const std::size_t indent = text.size();
  std::string_view rest = safe;
  while (terminal && indent + 20 < window.ws_col && indent + rest.size() > window.ws_col) {
    const std::size_t space =
        std::min(rest.rfind(' ', window.ws_col - indent), rest.find(' ', window.ws_col - indent));
    if (space == std::string_view::npos) {
      break;
    }
    text += fmt::format("{}\n{:{}}", rest.substr(0, space), "", indent);
    rest.remove_prefix(space + 1);
  }
  put(stream, fmt::format("{}{}\n", text, rest));
}

}  // namespace

void say(std::string_view line) { put(stdout, detail::printable(line) + '\n'); }
void say_lines(std::string_view lines) {
  for (std::size_t end = 0; (end = lines.find('\n')) != std::string_view::npos;
       lines.remove_prefix(end + 1)) {
    say(lines.substr(0, end));
  }
}

void clear_terminal() { put(stdout, ::isatty(STDOUT_FILENO) == 1 ? "\x1b[H\x1b[2J" : "\n"); }
bool output_is_open() { return std::ferror(stdout) == 0; }
void tell(std::string_view lead, std::string_view prose) { put_folded(stdout, lead, prose); }
void warn(std::string_view prose) { put_folded(stderr, "xatm: ", prose); }

void complain(const Error& error) {
  warn(error.cause());
  put_folded(stderr, "  to do: ", error.remedy());
}

void print_event(const Event& event) {
  if (event.kind == Event::Kind::recovered) {
    say(event.message);
  } else {
    warn((event.kind == Event::Kind::needs_person ? "needs a person: " : "") + event.message);
  }
}

void show_on_terminal(std::string_view line) {
  if (::isatty(STDERR_FILENO) == 1) {
    put(stderr, std::string{line}, Line::passing);
  }
}

void show_progress(std::size_t done, std::size_t total) {
  constexpr std::size_t stride = 50;
  if (done % stride == 0) {
    show_on_terminal(fmt::format("finishing branches: {} of {}", done, total));
  }
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string span_text(std::int64_t seconds) {
  if (seconds < 120) {
    return fmt::format("{}s", seconds);
  }
  return seconds < 7200 ? fmt::format("{}m {}s", seconds / 60, seconds % 60)
                        : fmt::format("{}h {}m", seconds / 3600, seconds / 60 % 60);
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view{"_-./:"}.find(letter) != std::string_view::npos;
  };
  return std::all_of(text.begin(), text.end(), is_plain)
             ? text
             : "'" + boost::algorithm::replace_all_copy(text, "'", R"('\'')") + "'";
}

}  // namespace xatm::cli
