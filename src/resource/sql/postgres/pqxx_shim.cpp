// The one place where libpqxx 6, 7 and 8 differ.

#include "resource/sql/postgres/pqxx_shim.hpp"

namespace xatm::detail::postgres {
namespace {

/// Whether the borrower tried to end the transaction, which only xatm may do.
enum class Meddling : bool { none, tried_to_end };

#if PQXX_VERSION_MAJOR < 7

class Session final : public Borrower {
 public:
  explicit Session(PGconn* handle) : policy_{handle}, connection_{policy_} {}
  pqxx::connection_base& connection() { return connection_; }

 private:
  /// Hands over our handle, and never opens or closes one.
  class Policy final : public pqxx::connectionpolicy {
   public:
    explicit Policy(PGconn* lent) : connectionpolicy{""}, lent_{lent} {}
    handle do_startconnect(handle /*old*/) override { return lent_; }
    handle do_disconnect(handle /*old*/) noexcept override { return nullptr; }

   private:
    PGconn* lent_;
  };

  class Wrapper final : public pqxx::connection_base {
   public:
    explicit Wrapper(Policy& policy) : connection_base{policy} {
      init();
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
      inhibit_reactivation(true);  // or it would reconnect, and go on outside the branch
#pragma GCC diagnostic pop
    }
    Wrapper(const Wrapper&) = delete;
    Wrapper& operator=(const Wrapper&) = delete;
    ~Wrapper() { close(); }
  };

  Policy policy_;
  Wrapper connection_;
};

class LentTransaction final : public pqxx::dbtransaction {
 public:
  explicit LentTransaction(Session& session)
      : namedclass{"xatm branch"}, dbtransaction{session.connection()} {
    Begin();
  }
  ~LentTransaction() override { End(); }
  [[nodiscard]] Meddling meddling() const { return meddling_; }

 private:
  void do_begin() override {}
  // The inherited one aborts on any failure, which would rule out savepoints.
  pqxx::result do_exec(const char* query) override { return direct_exec(query); }
  void do_commit() override { meddling_ = Meddling::tried_to_end; }
  void do_abort() override { meddling_ = Meddling::tried_to_end; }

  Meddling meddling_ = Meddling::none;
};

#else

class Session final : public Borrower {
 public:
  explicit Session(PGconn* handle) : connection_{pqxx::connection::seize_raw_connection(handle)} {}
  ~Session() override {
    // Version 8 hands it back as a void*.
    auto* handle = static_cast<PGconn*>(std::move(connection_).release_raw_connection());
    PQsetNoticeProcessor(
        handle, [](void*, const char*) {}, nullptr);
  }
  pqxx::connection& connection() { return connection_; }

 private:
  pqxx::connection connection_;
};

class LentTransaction final : public pqxx::dbtransaction {
 public:
  explicit LentTransaction(Session& session) : dbtransaction{session.connection()} {
    register_transaction();
  }
  ~LentTransaction() noexcept override { close(); }
  [[nodiscard]] Meddling meddling() const { return meddling_; }

 private:
#if PQXX_VERSION_MAJOR < 8
  void do_commit() override { meddling_ = Meddling::tried_to_end; }
  void do_abort() override { meddling_ = Meddling::tried_to_end; }
#else
  void do_commit(pqxx::sl /*where*/) override { meddling_ = Meddling::tried_to_end; }
  void do_abort(pqxx::sl /*where*/) override { meddling_ = Meddling::tried_to_end; }
#endif

  Meddling meddling_ = Meddling::none;
};

#endif

}  // namespace

void lend_to_pqxx(PostgresConnection& connection,
                  const std::function<void(pqxx::transaction_base&)>& work) {
  connection.lend([&](PGconn* handle, std::unique_ptr<Borrower>& kept) {
    if (!kept) {
      kept = std::make_unique<Session>(handle);
    }
    LentTransaction transaction{static_cast<Session&>(*kept)};
    try {
      work(transaction);
    } catch (const pqxx::serialization_failure& error) {  // these two have no SQLSTATE in version 6
      throw connection.failure("40001", error.what());
    } catch (const pqxx::deadlock_detected& error) {
      throw connection.failure("40P01", error.what());
    } catch (const pqxx::sql_error& error) {
      throw connection.failure(std::string{error.sqlstate()}, error.what());
    }
    if (transaction.meddling() == Meddling::tried_to_end) {
      throw Error{Errc::usage, "commit() or abort() was called on a lent libpqxx transaction",
                  "leave that to the xatm::Transaction"};
    }
  });
}

}  // namespace xatm::detail::postgres
