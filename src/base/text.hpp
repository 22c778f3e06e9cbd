#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <xatm/value.hpp>

namespace xatm::detail {

[[nodiscard]] constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

[[nodiscard]] constexpr char ascii_upper(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

/// In ASCII, whatever the locale.
[[nodiscard]] inline bool equal_but_for_case(std::string_view one, std::string_view other) {
  return one.size() == other.size() &&
         std::equal(one.begin(), one.end(), other.begin(),
                    [](char left, char right) { return ascii_upper(left) == ascii_upper(right); });
}

[[nodiscard]] bool is_utf8(std::string_view text);

/// Digits, with an optional sign and decimal point.
[[nodiscard]] bool is_decimal(std::string_view text);

/// The whole of `text` as a number, or nothing.
template <class Number, class... Base>
[[nodiscard]] std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const char* begin = text.data();
  const char* end = begin + text.size();
  const auto parsed = std::from_chars(begin, end, number, base...);
  return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional{number} : std::nullopt;
}

[[nodiscard]] inline std::string_view as_text(const Bytes& bytes) {
  return {bytes.empty() ? "" : reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

[[nodiscard]] inline Bytes as_bytes(std::string_view text) {
  const auto bytes = std::as_bytes(std::span{text});
  return {bytes.begin(), bytes.end()};
}

[[nodiscard]] std::string to_hex(std::string_view bytes);

/// `text` as one line that is safe on a terminal and valid UTF-8: control characters, direction
/// overrides and stray bytes become \xNN.
[[nodiscard]] std::string printable(std::string_view text);
/// The same for a format such as JSON, which has escapes of its own for the ASCII controls.
[[nodiscard]] std::string printable_but_for_controls(std::string_view text);

/// A driver's or a server's message, with its line breaks and indentation folded into spaces.
[[nodiscard]] std::string one_line(std::string_view text);

/// A UTF-8 file's contents, without any byte order mark and with LF for CRLF.
/// @throws Error  if it is unreadable, not UTF-8 or longer than `limit` bytes.
[[nodiscard]] std::string read_text_file(const std::filesystem::path& file, std::size_t limit);

/// What the system says of an errno value.
[[nodiscard]] std::string errno_text(int number);

}  // namespace xatm::detail
