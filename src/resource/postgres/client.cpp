#include "resource/postgres/client.hpp"

#include <fmt/format.h>

#include <array>
#include <new>

#include "resource/driver.hpp"

namespace xatm::detail::postgres {
namespace {

/// libpq's own complaints quote the URL, and it takes the tail of an unencoded password for a host
/// or a database, which a failed connection would then print.
Hosts read_url(const std::string& url, std::string_view resource) {
  Hosts hosts = Hosts::one;
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options{
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree};
  bool sound = options != nullptr;
  for (const auto* option = options.get(); sound && option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    if (key.starts_with("host") && value.find(',') != std::string_view::npos) {
      hosts = Hosts::several;
    }
    if (key == "port") {
      sound = value.find_first_not_of("0123456789,") == std::string_view::npos;
    } else if (key == "host" || (key == "dbname" && url.find("%40") == std::string::npos)) {
      sound = value.find('@', 1) == std::string_view::npos;
    }
  }
  if (!sound) {
    throw bad_url(resource, "is malformed, or has a parameter that libpq does not know",
                  "write postgresql://user@host:port/database, and percent-encode any of "
                  "@ : / ? # % in a password");
  }
  return hosts;
}

/// Why a connection was refused. libpq keeps the SQLSTATE only in verbose messages.
std::string refusal_state(PGconn* handle) {
  const std::string_view message = PQerrorMessage(handle);
  for (const std::string_view state : {"28P01", "28000", "3D000", "42501"}) {
    if (message.find(fmt::format(" {}: ", state)) != std::string_view::npos) {
      return std::string{state};
    }
  }
  return PQconnectionNeedsPassword(handle) != 0 ? "28P01" : "";
}

}  // namespace

Client::Client(std::string url, std::optional<std::string> password,
               const ConnectionSettings& settings)
    : url_{std::move(url)},
      hosts_{read_url(url_, settings.resource)},
      password_{std::move(password)},
      settings_{settings} {}

Owned<PGconn> Client::open_handle() const {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(settings_.connect_timeout);
  const std::string timeout = std::to_string(seconds.count());
  // The URL overrides what comes before it. Keep-alives bound a wait on a vanished machine.
  const std::array<const char*, 10> keys{"connect_timeout",      "keepalives_idle",
                                         "keepalives_interval",  "keepalives_count",
                                         "target_session_attrs", "dbname",
                                         "client_encoding",      "password",
                                         "application_name",     nullptr};
  const std::array<const char*, 10> values{timeout.c_str(),
                                           "30",
                                           "10",
                                           "3",
                                           hosts_ == Hosts::several ? "read-write" : "",
                                           url_.c_str(),
                                           "UTF8",
                                           password_ ? password_->c_str() : "",
                                           "xatm",
                                           nullptr};
  const Deadline patience = Clock::now() + seconds;
  Owned<PGconn> handle{PQconnectdbParams(keys.data(), values.data(), 1)};
  if (!handle) {
    throw std::bad_alloc{};
  }
  if (PQstatus(handle.get()) == CONNECTION_OK) {
    return handle;
  }
  const std::string message = PQerrorMessage(handle.get());
  if (Clock::now() < patience) {
    PQsetErrorVerbosity(handle.get(), PQERRORS_VERBOSE);
    PQreset(handle.get());  // once more, only to learn the SQLSTATE
  }
  std::string state = refusal_state(handle.get());
  const Errc code = state.empty() ? Errc::unreachable : Errc::access_denied;
  throw connect_error(code, settings_.resource, message, std::move(state));
}

}  // namespace xatm::detail::postgres
