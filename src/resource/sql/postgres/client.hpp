#pragma once

#include <libpq-fe.h>

#include <memory>
#include <optional>
#include <string>

#include "resource/sql/connection.hpp"

namespace xatm::detail::postgres {

struct Close {
  void operator()(PGconn* handle) const noexcept { PQfinish(handle); }
  void operator()(PGresult* result) const noexcept { PQclear(result); }
  void operator()(PQconninfoOption* options) const noexcept { PQconninfoFree(options); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Close>;

enum class Hosts : bool { one, several };

/// Opens libpq's connections to one resource. Thread-safe.
class Client {
 public:
  /// @throws Error  Errc::config, which never repeats the URL.
  Client(std::string url, std::optional<std::string> password, const ConnectionSettings& settings);

  [[nodiscard]] Owned<PGconn> open_handle() const;

 private:
  std::string url_;
  Hosts hosts_;
  std::optional<std::string> password_;
  const ConnectionSettings& settings_;
};

}  // namespace xatm::detail::postgres
