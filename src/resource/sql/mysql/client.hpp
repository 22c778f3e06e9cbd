#pragma once

#include <mysql.h>

#include <memory>
#include <type_traits>

#include "resource/sql/connection.hpp"
#include "resource/sql/mysql/address.hpp"

// The one place where MariaDB Connector/C and Oracle's libmysqlclient differ.

namespace xatm::detail::mysql {

/// my_bool in one client, and bool in the other.
using Flag = std::remove_pointer_t<decltype(MYSQL_BIND::is_null)>;

struct Close {
  void operator()(MYSQL* handle) const noexcept { mysql_close(handle); }
  void operator()(MYSQL_STMT* statement) const noexcept { mysql_stmt_close(statement); }
  void operator()(MYSQL_RES* result) const noexcept { mysql_free_result(result); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Close>;

[[nodiscard]] Owned<MYSQL> open_handle(const Address& address, const ConnectionSettings& settings);
[[nodiscard]] int socket_of(MYSQL* handle);

#ifdef MARIADB_PACKAGE_VERSION_ID
inline constexpr bool can_execute_direct = true;
#else
inline constexpr bool can_execute_direct = false;
#endif
/// Prepares and executes in one round trip, on MariaDB. Returns whether both succeeded.
[[nodiscard]] bool execute_direct(MYSQL_STMT* statement, std::string_view sql, MYSQL_BIND* values,
                                  std::size_t count);

/// Turns reconnection off, and returns whether it had been on.
[[nodiscard]] bool forbid_reconnection(MYSQL* handle);

}  // namespace xatm::detail::mysql
