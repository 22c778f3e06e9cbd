#pragma once

#include <xatm/xa.h>

#include <optional>
#include <string>
#include <string_view>
#include <xatm/error.hpp>

namespace xatm::detail::xa {

/// "xatm" in ASCII.
inline constexpr long format_id = 0x7861746d;

struct SwitchAddress {
  std::string library;
  std::string symbol;
  std::string open;  ///< It may hold a password.
  friend auto operator<=>(const SwitchAddress&, const SwitchAddress&) = default;
};

/// One instance of a resource manager. It stays loaded, under one rmid, until the process ends.
struct Switch {
  const xa_switch_t& entries;
  int rmid;
  std::string open;
};

/// @throws Error  Errc::config if it cannot be loaded, or needs what xatm does not offer.
[[nodiscard]] const Switch& load_switch(const SwitchAddress& address, const std::string& resource);

[[nodiscard]] XID to_xid(std::string_view branch);
/// The inverse, for xatm's own. Another manager's is its format, and its parts in hexadecimal.
[[nodiscard]] std::string name_of(const XID& xid);

[[nodiscard]] constexpr bool is_rollback(int code) { return code >= XA_RBBASE && code <= XA_RBEND; }

/// For a return code of the entry point `call`. Its server code is the code's name.
[[nodiscard]] Error failure(const std::string& resource, std::string_view call, int code);

}  // namespace xatm::detail::xa
