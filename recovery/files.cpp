#include "files.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cerrno>

#include "base/limits.hpp"
#include "base/temporary_file.hpp"
#include "base/text.hpp"
#include "protocol/ids.hpp"
#include "work_views.hpp"

namespace xatm::cli {
namespace {

using namespace detail;

/// A sign alone, as in "-5" or "+44 (0) 20", calls nothing.
bool is_formula(std::string_view text) {
  const auto calls = [](char before, char letter) {
    return letter == '|' || letter == '!' ||
           (letter == '(' && before != ' ' && before != '+' && before != '-');
  };
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.starts_with('=') ||
         (text.find_first_of("+-@") == 0 && std::ranges::adjacent_find(text, calls) != text.end());
}

}  // namespace

void CsvOutput::add(std::span<const Value> row) {
  constexpr std::size_t block = std::size_t{64} << 10U;
  for (const Value& value : row) {
    const std::string text = value.is_null() ? "" : text_of(value);
    if (is_formula(text)) {
      throw Error{Errc::conversion,
                  fmt::format("a spreadsheet would run '{:.60}' as a formula", printable(text)),
                  "change that value, or leave its column out of the file"};
    }
    const bool is_plain =
        value.is_null() || (!text.empty() && text.find_first_of("\",;\t\r\n") == std::string::npos);
    text_ += is_plain ? text : '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
    text_ += &value == &row.back() ? '\n' : ',';
  }
  if (text_.size() >= block) {
    finish();
  }
}

std::string read_source(const std::string& source) {
  const File opened{source == "-" ? nullptr : std::fopen(source.c_str(), "rbe")};
  std::FILE* in = source == "-" ? stdin : opened.get();
  std::string bytes;
  std::array<char, 65536> block{};
  while (in != nullptr && std::feof(in) == 0 && std::ferror(in) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), in));
    require_within("the file for --put", bytes.size(), limits::put_file);
  }
  if (in == nullptr || std::ferror(in) != 0) {
    throw Error{Errc::usage, fmt::format("cannot read {}: {}", source, errno_text(errno)),
                "give --put a resource, the new file's name, and then a file to copy or -"};
  }
  return bytes;
}

std::string name_for_chunk(const std::string& pattern, const Transaction& tx) {
  const TxId id = parse_tx_id(tx.id()).value();
  return boost::replace_all_copy(pattern, "{}",
                                 fmt::format("{}-{:06}-{:06}", base36(raw(id.owner.log)),
                                             raw(id.owner.epoch), raw(id.sequence)));
}

}  // namespace xatm::cli
