#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/sandbox.hpp"

namespace xatm::test {

using Strings = std::vector<std::string>;

/// A database, and the account by which it is reached without TLS.
struct Endpoint {
  Server server = Server::mysql;
  std::string host = "127.0.0.1";  ///< For PostgreSQL, it may be the directory of a socket.
  std::uint16_t port = 0;
  std::string user{};
  std::string password{};
  std::string password_env{};  ///< The variable that holds the password, if there is one.
  std::string database{};

  /// As the sandbox's administrator. An empty `database` means the server's own.
  [[nodiscard]] static Endpoint in_sandbox(Server server, const std::string& database = {});

  /// For xatm's configuration. It leaves out the password.
  [[nodiscard]] std::string url() const;
};

struct PreparedBranch {
  std::string id;
  std::string rollback;  ///< The statement that rolls it back.
};

/// A connection made with the bare driver, so that neither a check on xatm nor a rival that it is
/// measured against depends on xatm's code. Failures throw std::runtime_error.
class Session {
 public:
  /// `timeout` bounds connecting and each wait for a lock, so that a lock which was wrongly left
  /// behind gives a failure instead of a hang. The default is that of xatm's lock_timeout.
  explicit Session(const Endpoint& endpoint,
                   std::chrono::seconds timeout = std::chrono::seconds{10});

  /// A test's, as the sandbox's administrator. An empty `database` means the server's own.
  [[nodiscard]] static std::unique_ptr<Session> open(Server server, const std::string& database);

  [[nodiscard]] Server server() const noexcept { return server_; }

  /// Runs one or more statements, and returns the last one's rows as text. NULL reads "NULL".
  std::vector<Strings> run(const std::string& sql) { return driver_->run(sql); }
  /// The first value of each row.
  Strings column(const std::string& sql);
  /// The value of a query that returns one row.
  std::string text(const std::string& sql);
  std::int64_t number(const std::string& sql) { return std::stoll(text(sql)); }

  /// Prepares the statement that execute() runs, which takes two integers.
  void prepare(const std::string& sql) { driver_->prepare(sql); }
  void execute(std::int64_t first, std::int64_t second) { driver_->execute(first, second); }

  /// Those whose id contains `mark`: of this database, or on MySQL of the whole server.
  std::vector<PreparedBranch> prepared_branches(std::string_view mark);

 private:
  struct Driver {
    virtual ~Driver() = default;
    virtual std::vector<Strings> run(const std::string& sql) = 0;
    virtual void prepare(const std::string& sql) = 0;
    virtual void execute(std::int64_t first, std::int64_t second) = 0;
  };
  class Mysql;
  class Postgres;

  Server server_;
  std::unique_ptr<Driver> driver_;
};

}  // namespace xatm::test
