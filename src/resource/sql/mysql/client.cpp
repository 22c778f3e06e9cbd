#include "resource/sql/mysql/client.hpp"

#include <errmsg.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <new>

#include "base/network.hpp"
#include "base/periodic.hpp"
#include "resource/sql/driver.hpp"
#include "resource/sql/refusals.hpp"

namespace xatm::detail::mysql {
namespace {

template <class T>
void set_option(MYSQL* handle, mysql_option option, T value) {
  mysql_options(handle, option, &value);
}

void set_path(MYSQL* handle, mysql_option option, const std::string& path) {
  if (!path.empty()) {
    mysql_options(handle, option, path.c_str());
  }
}

void configure_tls(MYSQL* handle, const Address& address) {
  const bool verifies = address.tls >= Tls::verify_identity;
#ifdef MARIADB_PACKAGE_VERSION_ID
  set_option<Flag>(handle, MYSQL_OPT_SSL_ENFORCE, address.tls == Tls::disabled ? 0 : 1);
  set_option<Flag>(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, verifies ? 1 : 0);
#else
  constexpr std::array<unsigned, 3> modes{SSL_MODE_DISABLED, SSL_MODE_PREFERRED, SSL_MODE_REQUIRED};
  set_option(handle, MYSQL_OPT_SSL_MODE,
             verifies ? unsigned{SSL_MODE_VERIFY_IDENTITY} : modes.at(raw(address.tls)));
  set_option(handle, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, true);
#endif
  if (address.tls != Tls::disabled) {
    // Oracle's client has no authorities of its own.
    set_path(
        handle, MYSQL_OPT_SSL_CA,
        verifies && address.ssl_ca.empty() ? system_authorities().value_or("") : address.ssl_ca);
    set_path(handle, MYSQL_OPT_SSL_CERT, address.ssl_cert);
    set_path(handle, MYSQL_OPT_SSL_KEY, address.ssl_key);
  }
}

/// So that a statement waiting on a machine that has vanished fails within a minute.
void keep_alive(int socket) {
  const auto set = [socket](int level, int name, int value) {
    ::setsockopt(socket, level, name, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

#ifdef MARIADB_PACKAGE_VERSION_ID
/// This client's timeout holds until the login is over.
struct LoginWatch {
  LoginWatch(MYSQL* /*handle*/, Millis /*timeout*/) {}
};
#else
/// Shuts the socket of a login that outlasts `timeout`. This client's own timeout ends at the
/// server's greeting, its read timeout cannot be lifted afterwards, and its non-blocking connect
/// tries only the first of a host's addresses.
class LoginWatch {
 public:
  LoginWatch(MYSQL* handle, Millis timeout)
      : watcher_{pause, [this, handle, timeout] { return look(*handle, timeout); }} {}

 private:
  static constexpr Millis pause{100};

  // The client sets the number once, when it has reached the server. If it has closed it since,
  // the login has failed, and this watch ends before the duplicate is used.
  Millis look(MYSQL& handle, Millis timeout) {
    if (socket_) {
      ::shutdown(socket_.get(), SHUT_RDWR);
    } else if (const int number = std::atomic_ref{handle.net.fd}.load(); number > 0) {
      socket_ = UniqueFd{::fcntl(number, F_DUPFD_CLOEXEC, 0)};
    }
    return socket_ ? timeout : pause;
  }

  UniqueFd socket_;
  Periodic watcher_;
};
#endif

Error login_error(MYSQL* handle, const Address& address, std::string_view resource) {
  const std::string_view message = mysql_error(handle);
  const auto says = [&](std::string_view words) {
    return message.find(words) != std::string_view::npos;
  };
  // MariaDB's client puts an error that comes before TLS inside one of its own.
  const unsigned code = says("cannot be verified: 1040 ") ? 1040 : mysql_errno(handle);
  if (code == 1040 || code == 1203 || code == 1226) {
    return connection_limit(Dialect::mysql, resource, message, std::to_string(code));
  }
  // A connection that breaks during the handshake has the same code, and is only an outage.
  if (code == CR_SSL_CONNECTION_ERROR && address.tls == Tls::verify_by_default &&
      (says("ertificate") || says("verif") || says("SSL is required"))) {
    return unverified_server(Dialect::mysql, resource, message);
  }
  // A refused account, database or host, an expired password, or TLS demanded by the server.
  const std::set<unsigned> denials{1044, 1045, 1049, 1130, 1698, 1820, 1862, 3118, 3159, 4151};
  return connect_error(denials.contains(code) ? Errc::access_denied : Errc::unreachable, resource,
                       message, std::to_string(code));
}

}  // namespace

Owned<MYSQL> open_handle(const Address& address, const ConnectionSettings& settings) {
  [[maybe_unused]] static const int once = mysql_library_init(0, nullptr, nullptr);
  Owned<MYSQL> owned{mysql_init(nullptr)};
  MYSQL* handle = owned.get();
  if (handle == nullptr) {
    throw std::bad_alloc{};
  }
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(settings.connect_timeout);
  set_option(handle, MYSQL_OPT_CONNECT_TIMEOUT, static_cast<unsigned>(seconds.count()));
  set_option<unsigned>(handle, MYSQL_OPT_LOCAL_INFILE, 0);
  // Left to itself, the client takes "localhost" to mean the system's own socket, whatever the
  // port.
  const bool by_socket = !address.socket.empty();
  set_option<unsigned>(handle, MYSQL_OPT_PROTOCOL,
                       by_socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP);
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  configure_tls(handle, address);
  const LoginWatch watch{handle, seconds};

  // FOUND_ROWS counts the rows matched, as PostgreSQL does. Users' statements are prepared, which
  // refuses stacked text, so only xatm's own and script() meet MULTI_STATEMENTS.
  if (mysql_real_connect(
          handle, by_socket ? "localhost" : address.host.c_str(), address.user.c_str(),
          address.password.value_or("").c_str(), address.database.c_str(), address.port,
          by_socket ? address.socket.c_str() : nullptr,
          CLIENT_FOUND_ROWS | CLIENT_MULTI_STATEMENTS | CLIENT_MULTI_RESULTS) == nullptr) {
    throw login_error(handle, address, settings.resource);
  }
  if (address.tls >= Tls::required && mysql_get_ssl_cipher(handle) == nullptr) {
    throw connect_error(Errc::unreachable, settings.resource, "the server offers no TLS", {});
  }
  keep_alive(socket_of(handle));
  return owned;
}

#ifdef MARIADB_PACKAGE_VERSION_ID
int socket_of(MYSQL* handle) { return mysql_get_socket(handle); }

bool execute_direct(MYSQL_STMT* statement, std::string_view sql, MYSQL_BIND* values,
                    std::size_t count) {
  const auto parameters = static_cast<unsigned>(count);
  return (count == 0 ||
          (mysql_stmt_attr_set(statement, STMT_ATTR_PREBIND_PARAMS, &parameters) == 0 &&
           mysql_stmt_bind_param(statement, values) == 0)) &&
         mariadb_stmt_execute_direct(statement, sql.data(), sql.size()) == 0;
}

bool forbid_reconnection(MYSQL* handle) {
  Flag on = 0;
  mysql_get_option(handle, MYSQL_OPT_RECONNECT, &on);
  set_option<Flag>(handle, MYSQL_OPT_RECONNECT, 0);
  return on != 0;
}
#else
int socket_of(MYSQL* handle) { return handle->net.fd; }

bool execute_direct(MYSQL_STMT* /*statement*/, std::string_view /*sql*/, MYSQL_BIND* /*values*/,
                    std::size_t /*count*/) {
  return false;
}

// Not by mysql_options(), which prints a deprecation warning.
bool forbid_reconnection(MYSQL* handle) { return std::exchange(handle->reconnect, false); }
#endif

}  // namespace xatm::detail::mysql
