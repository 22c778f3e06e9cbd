#include "admin/typed_id.hpp"

#include <boost/algorithm/hex.hpp>

namespace xatm::detail {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blank = " \t\r\n;";
  text.remove_prefix(std::min(text.find_first_not_of(blank), text.size()));
  return text.substr(0, text.find_last_not_of(blank) + 1);
}

std::string unspell_part(std::string_view part) {
  std::string_view digits;
  if (part.starts_with("0x")) {
    digits = part.substr(2);
  } else if (part.size() >= 3 && (part.starts_with("X'") || part.starts_with("x'")) &&
             part.ends_with('\'')) {
    digits = part.substr(2, part.size() - 3);
  } else {
    const bool quoted = part.size() >= 2 && part.front() == part.back() &&
                        (part.front() == '\'' || part.front() == '"');
    return std::string{quoted ? part.substr(1, part.size() - 2) : part};
  }
  try {
    return boost::algorithm::unhex(std::string{digits});
  } catch (const boost::algorithm::hex_decode_error&) {
    return std::string{part};
  }
}

}  // namespace

std::string unspell(std::string_view typed) {
  const std::size_t comma = typed.find(',');
  std::string bytes = unspell_part(trimmed(typed.substr(0, comma)));
  if (comma != std::string_view::npos) {  // the bqual; a format id after it is dropped
    const std::string_view rest = typed.substr(comma + 1);
    bytes += unspell_part(trimmed(rest.substr(0, rest.find(','))));
  }
  return bytes;
}

std::optional<TxId> read_typed_id(std::string_view typed) {
  const std::string bytes = unspell(typed);
  const auto xid = parse_xid(bytes);
  return xid ? std::optional{xid->transaction} : parse_tx_id(bytes);
}

}  // namespace xatm::detail
