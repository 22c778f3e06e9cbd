#include "resource/sql/postgres/client.hpp"

#include <fmt/format.h>

#include <new>
#include <vector>

#include "resource/sql/driver.hpp"
#include "resource/sql/postgres/tls.hpp"
#include "resource/sql/refusals.hpp"

namespace xatm::detail::postgres {
namespace {

/// libpq's own complaints quote the URL, and it takes the tail of an unencoded password for a host
/// or a database, which a failed connection would then print.
Hosts read_url(const std::string& url, std::string_view resource) {
  Hosts hosts = Hosts::one;
  const Owned<PQconninfoOption> options{PQconninfoParse(url.c_str(), nullptr)};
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
  for (const std::string_view state : {"28P01", "28000", "3D000", "42501", "53300"}) {
    if (message.find(fmt::format(" {}: ", state)) != std::string_view::npos) {
      return std::string{state};
    }
  }
  return PQconnectionNeedsPassword(handle) != 0 ? "28P01" : "";
}

/// Whether TLS failed for what the server is, rather than for a connection that broke.
bool failed_verification(std::string_view message) {
  return message.find("certificate") != std::string_view::npos ||
         message.find("does not support SSL") != std::string_view::npos;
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
  const TlsDefaults tls = tls_defaults(url_);
  std::vector<const char*> keys;
  std::vector<const char*> values;
  // The URL overrides what comes before it, and an empty value counts for nothing. Keep-alives
  // bound a wait on a vanished machine.
  for (const auto& [key, value] : std::initializer_list<std::pair<const char*, const char*>>{
           {"connect_timeout", timeout.c_str()},
           {"keepalives_idle", "30"},
           {"keepalives_interval", "10"},
           {"keepalives_count", "3"},
           {"target_session_attrs", hosts_ == Hosts::several ? "read-write" : ""},
           {"dbname", url_.c_str()},
           {"client_encoding", "UTF8"},
           {"password", password_ ? password_->c_str() : ""},
           {"application_name", "xatm"},
           {"sslmode", tls.sslmode.c_str()},
           {"sslrootcert", tls.sslrootcert.c_str()},
           {"host", tls.host.c_str()},
           {nullptr, nullptr}}) {
    keys.push_back(key);
    values.push_back(value);
  }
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
  if (PQstatus(handle.get()) == CONNECTION_OK) {
    PQsetErrorVerbosity(handle.get(), PQERRORS_DEFAULT);
    return handle;
  }
  std::string state = refusal_state(handle.get());
  if (state == "53300") {
    throw connection_limit(Dialect::postgres, settings_.resource, message, std::move(state));
  }
  if (state.empty() && !tls.sslmode.empty() && failed_verification(message)) {
    throw unverified_server(Dialect::postgres, settings_.resource, message);
  }
  const Errc code = state.empty() ? Errc::unreachable : Errc::access_denied;
  throw connect_error(code, settings_.resource, message, std::move(state));
}

}  // namespace xatm::detail::postgres
