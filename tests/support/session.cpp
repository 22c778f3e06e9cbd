#include "support/session.hpp"

#include <fmt/format.h>
#include <libpq-fe.h>
#include <mysql.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/url/url.hpp>
#include <stdexcept>

namespace xatm::test {

Endpoint Endpoint::in_sandbox(Server server, const std::string& database) {
  constexpr const char* password_variable = "XATM_ADMIN_PASSWORD";
  const bool mysql = server == Server::mysql;
  return {.server = server,
          .port = port_of(server),
          .user = mysql ? "root" : "postgres",
          .password = sandbox_variable(password_variable),
          .password_env = password_variable,
          .database = database.empty() && !mysql ? "postgres" : database};
}

std::string Endpoint::url() const {
  const bool mysql = server == Server::mysql;
  boost::urls::url url;
  url.set_scheme(mysql ? "mysql" : "postgresql")
      .set_user(user)
      .set_host_address(host)
      .set_port_number(port)
      .set_query(mysql ? "ssl_mode=disabled" : "sslmode=disable&gssencmode=disable");
  url.segments().push_back(database);
  return {url.data(), url.size()};
}

class Session::Mysql final : public Driver {
 public:
  Mysql(const Endpoint& endpoint, std::chrono::seconds timeout) {
    turn_off_tls();
    const unsigned protocol = MYSQL_PROTOCOL_TCP;  // or "localhost" would mean a socket
    const auto seconds = static_cast<unsigned>(timeout.count());
    mysql_options(handle_.get(), MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(handle_.get(), MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
    if (mysql_real_connect(handle_.get(), endpoint.host.c_str(), endpoint.user.c_str(),
                           endpoint.password.c_str(),
                           endpoint.database.empty() ? nullptr : endpoint.database.c_str(),
                           endpoint.port, nullptr, CLIENT_MULTI_STATEMENTS) == nullptr) {
      fail("connect");
    }
    run(fmt::format(
        "SET NAMES utf8mb4;"
        "SET time_zone = '+00:00', lock_wait_timeout = {0}, innodb_lock_wait_timeout = {0}",
        seconds));
  }

  std::vector<Strings> run(const std::string& sql) override {
    std::vector<Strings> rows;
    int status = mysql_real_query(handle_.get(), sql.data(), sql.size()) == 0 ? 0 : 1;
    for (; status == 0; status = mysql_next_result(handle_.get())) {
      rows = read_rows();
    }
    if (status > 0 || mysql_errno(handle_.get()) != 0) {
      fail(sql);
    }
    return rows;
  }

  void prepare(const std::string& sql) override {
    statement_.reset(mysql_stmt_init(handle_.get()));
    if (!statement_ || mysql_stmt_prepare(statement_.get(), sql.data(), sql.size()) != 0) {
      fail(sql, statement_.get());
    }
  }

  void execute(std::int64_t first, std::int64_t second) override {
    std::array<MYSQL_BIND, 2> binds{};
    binds[0].buffer_type = binds[1].buffer_type = MYSQL_TYPE_LONGLONG;
    binds[0].buffer = &first;
    binds[1].buffer = &second;
    if (static_cast<bool>(mysql_stmt_bind_param(statement_.get(), binds.data())) ||
        mysql_stmt_execute(statement_.get()) != 0) {
      fail("execute", statement_.get());
    }
  }

 private:
  void turn_off_tls() {
#ifdef MARIADB_PACKAGE_VERSION
    const my_bool off = 0;
    mysql_options(handle_.get(), MYSQL_OPT_SSL_ENFORCE, &off);
    mysql_options(handle_.get(), MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &off);
#else
    const unsigned mode = SSL_MODE_DISABLED;
    const bool on = true;  // MySQL takes a password without TLS only under its RSA key
    mysql_options(handle_.get(), MYSQL_OPT_SSL_MODE, &mode);
    mysql_options(handle_.get(), MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &on);
#endif
  }

  std::vector<Strings> read_rows() {
    const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result{
        mysql_store_result(handle_.get()), mysql_free_result};
    std::vector<Strings> rows;
    while (MYSQL_ROW values = result ? mysql_fetch_row(result.get()) : nullptr) {
      const unsigned long* lengths = mysql_fetch_lengths(result.get());
      Strings& row = rows.emplace_back();
      for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i) {
        row.push_back(values[i] == nullptr ? "NULL" : std::string{values[i], lengths[i]});
      }
    }
    return rows;
  }

  [[noreturn]] void fail(const std::string& sql, MYSQL_STMT* statement = nullptr) const {
    throw std::runtime_error{fmt::format(
        "MySQL failed at \"{}\": error {}: {}", sql,
        statement != nullptr ? mysql_stmt_errno(statement) : mysql_errno(handle_.get()),
        statement != nullptr ? mysql_stmt_error(statement) : mysql_error(handle_.get()))};
  }

  std::unique_ptr<MYSQL, decltype(&mysql_close)> handle_{mysql_init(nullptr), mysql_close};
  std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> statement_{nullptr, mysql_stmt_close};
};

class Session::Postgres final : public Driver {
 public:
  Postgres(const Endpoint& endpoint, std::chrono::seconds timeout) {
    const std::string options =
        fmt::format("port={} connect_timeout={} sslmode=disable gssencmode=disable", endpoint.port,
                    timeout.count());
    // Only the first "dbname" is read as a list of options.
    const std::array<const char*, 6> keys{"dbname", "host", "user", "password", "dbname"};
    const std::array<const char*, 6> values{options.c_str(), endpoint.host.c_str(),
                                            endpoint.user.c_str(), endpoint.password.c_str(),
                                            endpoint.database.c_str()};
    handle_.reset(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
    if (PQstatus(handle_.get()) != CONNECTION_OK) {
      fail("connect");
    }
    run(
        fmt::format("SET client_encoding = UTF8; SET timezone = 'UTC';"
                    "SET lock_timeout = '{}s'; SET client_min_messages = error",
                    timeout.count()));
  }

  std::vector<Strings> run(const std::string& sql) override {
    return take(PQexec(handle_.get(), sql.c_str()), sql);
  }

  void prepare(const std::string& sql) override {
    take(PQprepare(handle_.get(), statement_name, sql.c_str(), 0, nullptr), sql);
  }

  void execute(std::int64_t first, std::int64_t second) override {
    const std::array texts{std::to_string(first), std::to_string(second)};
    const std::array values{texts[0].c_str(), texts[1].c_str()};
    take(PQexecPrepared(handle_.get(), statement_name, values.size(), values.data(), nullptr,
                        nullptr, 0),
         "execute");
  }

 private:
  static constexpr const char* statement_name = "prepared";

  std::vector<Strings> take(PGresult* reply, const std::string& sql) const {
    const std::unique_ptr<PGresult, decltype(&PQclear)> result{reply, PQclear};
    const ExecStatusType status = PQresultStatus(result.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      fail(sql);
    }
    std::vector<Strings> rows;
    for (int r = 0; r < PQntuples(result.get()); ++r) {
      Strings& row = rows.emplace_back();
      for (int c = 0; c < PQnfields(result.get()); ++c) {
        const bool null = PQgetisnull(result.get(), r, c) != 0;
        row.emplace_back(null ? "NULL" : PQgetvalue(result.get(), r, c));
      }
    }
    return rows;
  }

  [[noreturn]] void fail(const std::string& sql) const {
    throw std::runtime_error{
        fmt::format("PostgreSQL failed at \"{}\": {}", sql, PQerrorMessage(handle_.get()))};
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_{nullptr, PQfinish};
};

Session::Session(const Endpoint& endpoint, std::chrono::seconds timeout)
    : server_{endpoint.server} {
  if (server_ == Server::mysql) {
    driver_ = std::make_unique<Mysql>(endpoint, timeout);
  } else {
    driver_ = std::make_unique<Postgres>(endpoint, timeout);
  }
}

std::unique_ptr<Session> Session::open(Server server, const std::string& database) {
  Endpoint endpoint = Endpoint::in_sandbox(server, database);
  if (server == Server::postgres) {
    endpoint.host = sandbox_variable("XATM_POSTGRES_SOCKET_DIR");
  }
  return std::make_unique<Session>(endpoint, std::chrono::seconds{20});
}

Strings Session::column(const std::string& sql) {
  Strings values;
  for (Strings& row : run(sql)) {
    values.push_back(std::move(row.at(0)));
  }
  return values;
}

std::string Session::text(const std::string& sql) {
  const Strings values = column(sql);
  if (values.size() != 1) {
    throw std::runtime_error{fmt::format("{}: {} rows instead of one", sql, values.size())};
  }
  return values.front();
}

std::vector<PreparedBranch> Session::prepared_branches(std::string_view mark) {
  std::vector<PreparedBranch> branches;
  if (server_ == Server::mysql) {
    for (const Strings& row : run("XA RECOVER")) {  // format, two lengths, and the two joined
      const std::string& id = row.at(3);
      const std::size_t gtrid = std::stoul(row.at(1));
      branches.push_back({id, fmt::format("XA ROLLBACK X'{}', X'{}', {}",
                                          boost::algorithm::hex(id.substr(0, gtrid)),
                                          boost::algorithm::hex(id.substr(gtrid)), row.at(0))});
    }
  } else {
    for (const Strings& row : run("SELECT gid, 'ROLLBACK PREPARED ' || quote_literal(gid) "
                                  "FROM pg_prepared_xacts WHERE database = current_database()")) {
      branches.push_back({row.at(0), row.at(1)});
    }
  }
  std::erase_if(branches, [mark](const PreparedBranch& branch) {
    return branch.id.find(mark) == std::string::npos;
  });
  return branches;
}

}  // namespace xatm::test
