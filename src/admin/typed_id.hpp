#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocol/ids.hpp"

namespace xatm::detail {

/// A transaction's id as xatm or a server prints it: bare, as a whole XID, quoted as in
/// 'gtrid','bqual',1, or in hexadecimal as X'..',X'..',1 or 0x... Part of an id is no id.
[[nodiscard]] std::optional<TxId> read_typed_id(std::string_view typed);

/// The XID's own bytes, with any such spelling undone.
[[nodiscard]] std::string unspell(std::string_view typed);

}  // namespace xatm::detail
