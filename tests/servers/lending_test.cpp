// Existing code that keeps its own driver.

#include <xatm/mysql.hpp>
#include <xatm/postgres.hpp>

#include "fixture.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace xatm::test {
namespace {

/// Returns whether the statement succeeded.
bool raw_mysql(MYSQL* handle, const std::string& sql) {
  return mysql_query(handle, sql.c_str()) == 0;
}

class Lending : public ManagerTest {
 protected:
  /// Runs transfer 1 and then `work`, swallowing what it throws, and expects nothing to commit.
  RolledBack expect_doomed(const std::function<void(Transaction&)>& work) {
    Transaction tx = begin_transfer(1);
    EXPECT_THROW(work(tx), Error);
    auto error = error_from<RolledBack>([&] { tx.commit(); });
    EXPECT_EQ(fate(1), Fate::absent);
    EXPECT_EQ(fate(2), Fate::absent);
    expect_transfer_commits(3);
    return error;
  }

  RolledBack expect_doomed_on_mysql(const std::function<void(MYSQL*)>& work) {
    return expect_doomed([&](Transaction& tx) { with_mysql(tx.on("orders"), work); });
  }

  RolledBack expect_doomed_on_postgres(const std::function<void(pqxx::transaction_base&)>& work) {
    return expect_doomed([&](Transaction& tx) { with_postgres(tx.on("ledger"), work); });
  }
};

TEST_F(Lending, WorkOnBothHandlesSharesTheTransactionsFate) {
  for (const Fate wanted : {Fate::absent, Fate::committed}) {
    Transaction tx = begin_transfer(1);
    with_mysql(tx.on("orders"),
               [](MYSQL* handle) { EXPECT_TRUE(raw_mysql(handle, add_to_journal(2))); });
    with_postgres(tx.on("ledger"), [](pqxx::transaction_base& work) {
      EXPECT_EQ(work.exec("SELECT number FROM journal").size(), 1U);
      work.exec(add_to_journal(2));
    });
    transfer(tx, 3);
    EXPECT_EQ(fate(2), Fate::absent);
    if (wanted == Fate::committed) {
      tx.commit();
    } else {
      tx.rollback();
    }
    EXPECT_EQ(fate(2), wanted);
    EXPECT_EQ(fate(3), wanted);
  }
}

TEST_F(Lending, SeesAnIgnoredMysqlError) {
  const auto error =
      expect_doomed_on_mysql([](MYSQL* handle) { raw_mysql(handle, add_to_journal(1)); });
  EXPECT_EQ(error.server_code(), "1062");
}

TEST_F(Lending, RefusesStackedStatementsOnMysql) {
  const auto error = expect_doomed_on_mysql(
      [](MYSQL* handle) { EXPECT_FALSE(raw_mysql(handle, "DO 0; " + add_to_journal(2))); });
  EXPECT_EQ(error.server_code(), "1064");
}

TEST_F(Lending, SeesAnUnreadMysqlResult) {
  expect_doomed_on_mysql([](MYSQL* handle) { raw_mysql(handle, "SELECT id FROM account"); });
}

TEST_F(Lending, SeesASwallowedPostgresError) {
  expect_doomed_on_postgres([](pqxx::transaction_base& work) {
    EXPECT_THROW(work.exec(add_to_journal(1)), pqxx::unique_violation);
  });
}

TEST_F(Lending, TurnsAPqxxFailureIntoAnErrorWithItsCode) {
  const auto error =
      expect_doomed_on_postgres([](pqxx::transaction_base& work) { work.exec(add_to_journal(1)); });
  EXPECT_EQ(error.server_code(), "23505");
}

TEST_F(Lending, DoesNotLetPqxxCommit) {
  expect_doomed_on_postgres([](pqxx::transaction_base& work) { work.commit(); });
}

TEST_F(Lending, SeesPqxxAbort) {
  expect_doomed_on_postgres([](pqxx::transaction_base& work) { work.abort(); });
}

// libpqxx 6 would connect again after two failures, and commit the third statement by itself.
TEST_F(Lending, DoesNotLetPqxxReconnect) {
  expect_doomed_on_postgres([&](pqxx::transaction_base& work) {
    ledger().kill_sessions();
#ifdef __SANITIZE_ADDRESS__
    // libpqxx 6.4 leaks the result of the statement that finds its connection lost.
    const __lsan::ScopedDisabler not_ours;
#endif
    for (int again = 0; again < 4; ++again) {
      EXPECT_ANY_THROW(work.exec(add_to_journal(2)));
    }
  });
}

TEST_F(Lending, ReportsACommitThatGetsPastItsGuardAsMixed) {
  const auto work = [](Transaction& tx) {
    transfer(tx, 1, {"orders"});
    with_postgres(tx.on("ledger"), [](pqxx::transaction_base& lent) {
      lent.exec(add_to_journal(1) + "; CLOSE ALL; COMMIT; BEGIN");
    });
  };
  EXPECT_THROW(manager().run(work), Mixed);
  EXPECT_FALSE(orders().has_transfer(1));
}

TEST_F(Lending, LetsRunRepeatATransientPqxxFailure) {
  int attempts = 0;
  manager().run([&](Transaction& tx) {
    transfer(tx, 1);
    with_postgres(tx.on("ledger"), [&](pqxx::transaction_base& work) {
      if (++attempts == 1) {
        work.exec("DO $$ BEGIN RAISE serialization_failure; END $$");
      }
    });
  });
  EXPECT_EQ(attempts, 2);
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Lending, RefusesTheOtherServersBranch) {
  Transaction tx = manager().begin();
  const auto never = [](auto&&) { ADD_FAILURE() << "a handle was lent"; };
  EXPECT_EQ(error_from([&] { with_mysql(tx.on("ledger"), never); }).code(), Errc::usage);
  tx = manager().begin();
  EXPECT_EQ(error_from([&] { with_postgres(tx.on("orders"), never); }).code(), Errc::usage);
}

}  // namespace
}  // namespace xatm::test
