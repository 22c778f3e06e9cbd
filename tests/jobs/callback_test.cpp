// The callbacks before a commit and after any ending.

#include "fixture.hpp"

namespace xatm::test {
namespace {

class Callbacks : public ManagerTest {
 protected:
  Transaction watched(Transaction tx) {
    tx.after_completion([this](Completion completion) { heard.push_back(completion); });
    return tx;
  }

  void expect_heard(Completion completion) {
    EXPECT_EQ(std::exchange(heard, {}), std::vector{completion});
  }

  std::vector<Completion> heard;
};

TEST_F(Callbacks, RunInOrderAndThoseBeforeTheCommitMayStillWrite) {
  Strings calls;
  manager().run([&](Transaction& tx) {
    tx.after_completion([&](Completion) {
      calls.emplace_back(fate(1) == Fate::committed ? "after" : "too early");
      throw std::domain_error{"dropped"};
    });
    tx.after_completion([&](Completion) { calls.emplace_back("last"); });
    tx.before_commit([&] {
      calls.emplace_back("first");
      tx.before_commit([&] { calls.emplace_back("added"); });
    });
    tx.before_commit([&] {
      calls.emplace_back("second");
      transfer(tx, 1);
    });
  });
  EXPECT_EQ(calls, (Strings{"first", "second", "added", "after", "last"}));
}

TEST_F(Callbacks, OneThatThrowsVetoesTheCommit) {
  Transaction tx = watched(begin_transfer(1));
  tx.before_commit([] { throw std::domain_error{"over the limit"}; });
  tx.before_commit([] { ADD_FAILURE() << "called after a veto"; });
  EXPECT_THROW(tx.commit(), std::domain_error);
  expect_heard(Completion::rolled_back);
  EXPECT_EQ(fate(1), Fate::absent);
  expect_transfer_commits(1);
}

TEST_F(Callbacks, AFailedStatementVetoesEvenIfItIsCaught) {
  Transaction tx = watched(begin_transfer(1));
  tx.before_commit([&] { error_from([&] { tx.on("orders").exec(add_to_journal(1)); }); });
  EXPECT_EQ(error_from<RolledBack>([&] { tx.commit(); }).code(), Errc::statement);
  expect_heard(Completion::rolled_back);
  EXPECT_EQ(fate(1), Fate::absent);
}

TEST_F(Callbacks, HearOfEachEndingOnce) {
  watched(begin_transfer(1)).commit();
  expect_heard(Completion::committed);

  watched(begin_transfer(2)).rollback();
  expect_heard(Completion::rolled_back);

  watched(begin_transfer(3)).before_commit([] { ADD_FAILURE() << "called without a commit"; });
  expect_heard(Completion::rolled_back);

  orders().proxy().cut(messages_to(Server::mysql).commit_one_phase, Moment::after);
  error_from<InDoubt>([&] { watched(begin_transfer(4, {"orders"})).commit(); });
  expect_heard(Completion::in_doubt);

  Transaction escaping = watched(begin_transfer(5, {"ledger"}));
  error_from([&] { commit_on_loan(escaping.on("ledger")); });
  error_from<Mixed>([&] { escaping.commit(); });
  expect_heard(Completion::mixed);
}

}  // namespace
}  // namespace xatm::test
