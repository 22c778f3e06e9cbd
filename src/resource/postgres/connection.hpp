#pragma once

#include <memory>
#include <string>

#include "resource/connection.hpp"
#include "resource/postgres/client.hpp"
#include "resource/postgres/guards.hpp"
#include "resource/postgres/statement_cache.hpp"
#include "resource/postgres/values.hpp"

namespace xatm::detail::postgres {

/// A field of an error or a notice, or nothing.
[[nodiscard]] std::string field(const PGresult* result, int code);

/// Whatever libpqxx keeps on a connection between loans; see pqxx_shim.cpp.
class Borrower {
 public:
  Borrower() = default;
  Borrower(const Borrower&) = delete;
  Borrower& operator=(const Borrower&) = delete;
  virtual ~Borrower() = default;
};

class PostgresConnection final : public Connection {
 public:
  PostgresConnection(Owned<PGconn> handle, const ConnectionSettings& settings);

  std::uint64_t execute(std::string_view sql, std::span<const Value> values,
                        const RowSink& sink) override;
  std::uint64_t execute_many(std::string_view sql, std::span<const Values> rows) override;
  std::uint64_t script(std::string_view sql) override;

  /// Lends the handle, and checks the branch when `work` is done with it, however that ends.
  void lend(const std::function<void(PGconn*, std::unique_ptr<Borrower>&)>& work);

  [[nodiscard]] Error failure(std::string state, std::string_view message);

 private:
  /// What the statements of one query gave, up to the first that failed.
  struct Replies {
    std::vector<std::string> tags;
    std::uint64_t rows = 0;
    bool had_data = false;  ///< Columns, or a COPY.
    std::optional<Error> error;

    [[nodiscard]] bool has(std::string_view tag) const;
  };

  Result do_ask(const std::string& sql) override;
  std::vector<std::string> do_begin(const Xid& xid, BranchMode mode) override;
  void do_send(Verb verb, const Xid& xid) override;
  Answer do_receive(Verb verb) override;

  void require_sent(int sent);
  /// Throws only if the connection is lost.
  Replies read_replies(Author author, const RowSink& sink);
  Replies execute_with_begin(const std::string& name, const Parameters& parameters,
                             const RowSink& sink);
  void end_copy(ExecStatusType direction);
  [[nodiscard]] Error failure(const PGresult* result);
  std::uint64_t check_users(const Replies& replies);
  [[nodiscard]] bool in_own_transaction();

  Owned<PGconn> handle_;
  std::unique_ptr<Borrower> borrower_;  // destroyed before the handle
  StatementCache statements_;
  std::string marker_;
  Role role_ = Role::writer;
  bool lent_ = false;
  bool unreplicated_ = false;
  Guards guards_;
};

}  // namespace xatm::detail::postgres
