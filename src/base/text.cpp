#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/utf.hpp>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>
#include <xatm/error.hpp>

namespace xatm::detail {
namespace {

namespace utf = boost::locale::utf;

bool is_malformed(utf::code_point point) {
  return point == utf::illegal || point == utf::incomplete;
}

bool steers_terminal(utf::code_point point) {
  return point < 0x20 || (point >= 0x7F && point <= 0x9F) || (point >= 0x2028 && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069);
}

std::string defuse(std::string_view text, utf::code_point keep_below) {
  std::string safe;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* next = at;
    const auto point = utf::utf_traits<char>::decode(next, text.end());
    if (is_malformed(point) || (point >= keep_below && steers_terminal(point))) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(*at++));
    } else {
      safe.append(at, next);
      at = next;
    }
  }
  return safe;
}

void require_utf8(std::string_view text, const std::filesystem::path& file) {
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* start = at;
    const auto point = utf::utf_traits<char>::decode(at, text.end());
    if (is_malformed(point) || point == 0) {
      throw Error{Errc::config,
                  fmt::format("{}, line {}: the file is not UTF-8 text", file.string(),
                              std::count(text.begin(), start, '\n') + 1),
                  "save it as UTF-8"};
    }
  }
}

}  // namespace

bool is_utf8(std::string_view text) {
  for (const auto* at = text.begin(); at != text.end();) {
    if (is_malformed(utf::utf_traits<char>::decode(at, text.end()))) {
      return false;
    }
  }
  return true;
}

bool is_decimal(std::string_view text) {
  text.remove_prefix(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const auto digits = std::count_if(text.begin(), text.end(), is_digit);
  const auto points = std::count(text.begin(), text.end(), '.');
  return digits > 0 && points <= 1 && std::cmp_equal(digits + points, text.size());
}

std::string to_hex(std::string_view bytes) {
  std::string hex;
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), std::back_inserter(hex));
  return hex;
}

std::string printable(std::string_view text) { return defuse(text, 0); }
std::string printable_but_for_controls(std::string_view text) { return defuse(text, 0x20); }

std::string one_line(std::string_view text) {
  std::string line;
  for (const char letter : text) {
    if (letter != ' ' && letter != '\n' && letter != '\t' && letter != '\r') {
      line += letter;
    } else if (!line.empty() && line.back() != ' ') {
      line += ' ';
    }
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

std::string read_text_file(const std::filesystem::path& file, std::size_t limit) {
  std::ifstream in{file, std::ios::binary};
  std::string text;
  std::array<char, 16384> block{};
  while (in && text.size() <= limit) {
    in.read(block.data(), block.size());
    text.append(block.data(), static_cast<std::size_t>(in.gcount()));
  }
  if (text.size() > limit) {
    throw Error{Errc::limit, fmt::format("{} is larger than {} bytes", file.string(), limit),
                "check that it is the right file, or split it"};
  }
  if (!in.eof()) {
    const int number = errno;
    throw Error{Errc::config, fmt::format("cannot read {}: {}", file.string(), errno_text(number)),
                "check the path and its permissions"};
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  text.erase(0, text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  require_utf8(text, file);
  boost::algorithm::replace_all(text, "\r\n", "\n");
  return text;
}

std::string errno_text(int number) { return std::generic_category().message(number); }

}  // namespace xatm::detail
