// Failed statements and votes, savepoints, and work that escapes its transaction.

#include <xatm/postgres.hpp>

#include "fixture.hpp"

namespace xatm::test {
namespace {

using FailedStatement = ServerTest;

TEST_P(FailedStatement, RollsBackEverythingWithTheServersCodeAndIsNotRepeated) {
  std::string id;
  const auto error = error_from<RolledBack>([&] {
    manager().run([&](Transaction& tx) {
      EXPECT_EQ(std::exchange(id, tx.id()), "");
      transfer(tx, 1);
      tx.on(resource()).exec(add_to_journal(1));
    });
  });
  EXPECT_EQ(error.code(), Errc::statement);
  EXPECT_EQ(error.server_code(), pick("1062", "23505"));
  EXPECT_EQ(error.id(), id);
  EXPECT_FALSE(error.transient());
  EXPECT_TRUE(contains(error.cause(), resource()));
  EXPECT_EQ(fate(1), Fate::absent);
  expect_transfer_commits(1);
}

// MySQL would commit the rest, and PostgreSQL would answer the commit without an error.
TEST_P(FailedStatement, DoomsTheTransactionEvenIfSwallowed) {
  for (const Strings& resources : {Strings{"orders", "ledger"}, {resource()}}) {
    Transaction tx = begin_transfer(1, resources);
    EXPECT_THROW(tx.on(resource()).exec(add_to_journal(1)), Error);
    EXPECT_THROW(tx.on(resources.front()).exec(add_to_journal(2)), Error);
    EXPECT_EQ(error_from<RolledBack>([&] { tx.commit(); }).server_code(), pick("1062", "23505"));
    EXPECT_EQ(fate(1), Fate::absent);
    EXPECT_EQ(fate(2), Fate::absent);
  }
}

TEST_P(FailedStatement, InAScriptUndoesTheStatementsBeforeIt) {
  Transaction tx = manager().begin();
  EXPECT_THROW(tx.on(resource()).script(add_to_journal(1) + "; " + add_to_journal(1)), Error);
  EXPECT_THROW(tx.commit(), RolledBack);
  EXPECT_EQ(fate(1), Fate::absent);
}

TEST_P(FailedStatement, IsWhatTwoStatementsInOneExecGet) {
  Transaction tx = manager().begin();
  EXPECT_THROW(tx.on(resource()).exec(add_to_journal(1) + "; " + add_to_journal(2)), Error);
  EXPECT_THROW(tx.commit(), RolledBack);
  EXPECT_EQ(fate(1), Fate::absent);
}

TEST_P(FailedStatement, NeverMakesTheConnectionComeBackByItself) {
  Transaction tx = begin_transfer(1);
  const Branch& branch = tx.on(resource());
  db().kill_sessions();
  EXPECT_EQ(error_from([&] { branch.exec(add_to_journal(2)); }).code(), Errc::connection_lost);
  for (int again = 0; again < 3; ++again) {
    EXPECT_THROW(branch.exec(add_to_journal(2)), Error);
  }
  EXPECT_THROW(tx.commit(), RolledBack);
  EXPECT_EQ(fate(1), Fate::absent);
  EXPECT_EQ(fate(2), Fate::absent);
}

INSTANTIATE_TEST_SUITE_P(On, FailedStatement, both_servers, server_name);

using Savepoint = ServerTest;

TEST_P(Savepoint, ForgivesAFailedStatementAndUndoesOnlyItsOwnWork) {
  Transaction tx = begin_transfer(1);
  const Branch& branch = tx.on(resource());
  const auto duplicate = [&] {
    branch.exec(add_to_journal(3));
    branch.exec(add_to_journal(1));
  };
  branch.savepoint([&] {
    branch.exec(add_to_journal(2));
    EXPECT_EQ(error_from([&] { branch.savepoint(duplicate); }).code(), Errc::statement);
    branch.exec(add_to_journal(4));
  });
  tx.commit();
  EXPECT_EQ(db().sql().column("SELECT number FROM journal ORDER BY 1"), (Strings{"1", "2", "4"}));
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_P(Savepoint, UndoesAFinishedInnerOneWhenTheCallerThrows) {
  Transaction tx = begin_transfer(1);
  const Branch& branch = tx.on(resource());
  const auto work = [&] {
    branch.exec(add_to_journal(2));
    branch.savepoint([&] { branch.exec(add_to_journal(3)); });
    throw std::out_of_range{"changed my mind"};
  };
  EXPECT_THROW(branch.savepoint(work), std::out_of_range);
  tx.commit();
  EXPECT_EQ(db().sql().column("SELECT number FROM journal"), Strings{"1"});
}

TEST_P(Savepoint, DoesNotForgiveAFailureSwallowedInsideItOrOnAnotherBranch) {
  for (const std::string& failing : Strings{"orders", "ledger"}) {
    Transaction tx = begin_transfer(1);
    try {
      tx.on(resource()).savepoint([&] {
        if (failing == resource()) {
          EXPECT_THROW(tx.on(failing).exec(add_to_journal(1)), Error);
        } else {
          tx.on(failing).exec(add_to_journal(1));
        }
      });
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Errc::statement);
    }
    EXPECT_THROW(tx.commit(), RolledBack) << failing;
    EXPECT_EQ(fate(1), Fate::absent);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Savepoint, both_servers, server_name);

using FailedVote = ManagerTest;

TEST_F(FailedVote, OnADeferredConstraintIsAPlainRollbackThatNamesIt) {
  ledger().create_table("seat (id INT CONSTRAINT one_each UNIQUE DEFERRABLE INITIALLY DEFERRED)");
  for (const Strings& resources : {Strings{"orders", "ledger"}, {"ledger"}}) {
    Transaction tx = begin_transfer(1, resources);
    tx.on("ledger").exec("INSERT INTO seat VALUES (7), (7)");
    const auto error = error_from<RolledBack>([&] { tx.commit(); });
    EXPECT_TRUE(contains(error.cause(), "one_each"));
    EXPECT_EQ(error.server_code(), "23505");
    EXPECT_EQ(prepared(), Strings{});
    EXPECT_EQ(fate(1), Fate::absent);
  }
  EXPECT_TRUE(events(Event::Kind::needs_person).empty());
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
}

TEST_F(FailedVote, OnWorkThatPostgresCannotPrepareRollsBack) {
  Transaction tx = begin_transfer(1);
  tx.on("ledger").exec("NOTIFY settled");
  EXPECT_EQ(error_from<RolledBack>([&] { tx.commit(); }).server_code(), "0A000");
  EXPECT_EQ(fate(1), Fate::absent);
}

class Escape : public ManagerTest {
 protected:
  /// Runs transfer 1 with a payment on `resource` that adds up by itself, followed by `escape`.
  void expect_mixed(const std::string& resource, const std::function<void(const Branch&)>& escape) {
    int attempts = 0;
    const auto error = error_from<Mixed>([&] {
      manager().run([&](Transaction& tx) {
        ++attempts;
        transfer(tx, 1, {"orders"});
        transfer(tx, 1, {"ledger"});
        escape(tx.on(resource));
      });
    });
    EXPECT_EQ(attempts, 1);
    EXPECT_TRUE(contains(error.cause(), resource));
    EXPECT_FALSE(events(Event::Kind::needs_person).empty());
    EXPECT_FALSE(orders().has_transfer(1));
    expect_transfer_commits(2);
    close_manager();
    EXPECT_TRUE(exited(xatm({"recover"}), 4, "needs a person"));
  }
};

/// Only a borrower who takes away what guards the branch can end it.
std::function<void(const Branch&)> on_loan(std::string sql) {
  return [sql = std::move(sql)](const Branch& branch) {
    with_postgres(branch, [&](pqxx::transaction_base& work) { work.exec(sql); });
  };
}

TEST_F(Escape, ByCommitOnPostgresIsMixed) {
  expect_mixed("ledger", on_loan("CLOSE ALL; COMMIT"));
  EXPECT_TRUE(ledger().has_transfer(1));
}

TEST_F(Escape, ByCommitAndChainIsMixed) {
  expect_mixed("ledger", on_loan("CLOSE ALL; COMMIT AND CHAIN"));
  EXPECT_TRUE(ledger().has_transfer(1));
}

TEST_F(Escape, ByAWriteAfterARollbackIsMixed) {
  expect_mixed("ledger", on_loan("ROLLBACK; SET TRANSACTION READ WRITE; " + add_to_journal(7)));
  EXPECT_TRUE(ledger().has_transfer(7));
}

TEST_F(Escape, FollowedByAFailureIsStillMixed) {
  expect_mixed("ledger", on_loan("CLOSE ALL; COMMIT; BEGIN; SELECT 1/0"));
}

TEST_F(Escape, IsReportedByAnExplicitRollbackToo) {
  Transaction tx = begin_transfer(1, {"ledger"});
  EXPECT_EQ(error_from([&] { on_loan("CLOSE ALL; COMMIT AND CHAIN")(tx.on("ledger")); }).code(),
            Errc::escaped);
  EXPECT_THROW(tx.rollback(), Mixed);
}

}  // namespace
}  // namespace xatm::test
