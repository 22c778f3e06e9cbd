// Locks, retries, the pool, threads, signals and fork.

#include <pthread.h>
#include <sys/wait.h>

#include <atomic>
#include <future>
#include <latch>

#include "fixture.hpp"

namespace xatm::test {
namespace {

using Contention = ServerTest;

TEST_P(Contention, ADeadlockVictimCanDoNothingMoreAndItsConnectionStaysGood) {
  config().pool_size = 2;
  manager();
  std::latch first_locks_taken{2};
  std::atomic<int> victims = 0;
  const auto cross = [&](int from, int to) {
    Transaction tx = manager().begin();
    const Branch& branch = tx.on(resource());
    branch.exec(add_cents(from, -1));
    first_locks_taken.arrive_and_wait();
    try {
      branch.savepoint([&] { branch.exec(add_cents(to, 1)); });
      tx.commit();
    } catch (const Error& error) {
      ++victims;
      EXPECT_EQ(error.code(), Errc::deadlock);
      EXPECT_TRUE(error.transient());
      EXPECT_THROW(branch.exec(add_to_journal(0)), Error);
      EXPECT_TRUE(error_from<RolledBack>([&] { tx.commit(); }).transient());
    }
  };
  auto other = std::async(std::launch::async, cross, 1, 2);
  cross(2, 1);
  other.get();
  EXPECT_EQ(victims, 1);

  // Two at a time, so that both pooled connections are used.
  for (int number = 1; number <= 100; number += 2) {
    Transaction open = begin_transfer(number);
    run_transfer(number + 1);
    open.commit();
  }
  EXPECT_EQ(db().sql().number("SELECT COUNT(*) FROM journal"), 100);
  EXPECT_FALSE(db().has_transfer(0));
}

TEST_P(Contention, RunRepeatsAfterALockTimeout) {
  config().lock_timeout = 100ms;
  const auto holder = db().connect();
  holder->run("BEGIN; " + add_cents(1, 0));
  int attempts = 0;
  manager().run([&](Transaction& tx) {
    if (++attempts == 2) {
      holder->run("ROLLBACK");
    }
    transfer(tx, 1);
  });
  EXPECT_EQ(attempts, 2);
  EXPECT_EQ(events(Event::Kind::retried).size(), 1U);
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_P(Contention, RunGivesUpAfterMaxAttempts) {
  config().max_attempts = 3;
  const auto holder = db().connect();
  holder->run("BEGIN; " + add_cents(2, 0));
  int attempts = 0;
  const auto error = error_from<RolledBack>([&] {
    manager().run([&](Transaction& tx) {
      ++attempts;
      transfer(tx, 1);
      tx.on(resource())
          .script(pick("SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1205",
                       "SELECT id FROM account FOR UPDATE NOWAIT"));
    });
  });
  EXPECT_EQ(error.code(), Errc::lock_timeout);
  EXPECT_EQ(attempts, 3);
  EXPECT_EQ(fate(1), Fate::absent);
}

TEST_P(Contention, DeadPooledConnectionsAreReplacedUnnoticed) {
  {
    const Transaction second_connection = begin_transfer(1);
    run_transfer(2);
  }
  db().kill_sessions();
  db().proxy().disconnect();  // or it might not have passed on the server's hanging up yet
  db().proxy().reconnect();
  Transaction open = begin_transfer(3);
  begin_transfer(4).commit();
  open.commit();
  EXPECT_EQ(fate(3), Fate::committed);
  EXPECT_EQ(fate(4), Fate::committed);
}

INSTANTIATE_TEST_SUITE_P(On, Contention, both_servers, server_name);

class Concurrency : public ManagerTest {
 protected:
  /// Commits transfer 1, calling `meanwhile` while its MySQL branch is prepared.
  void while_prepared(const std::function<void()>& meanwhile) {
    Transaction first = begin_transfer(1);
    Trap& vote = orders().proxy().hold(messages_to(Server::mysql).prepare, Moment::after);
    auto committing = std::async(std::launch::async, [&] { first.commit(); });
    EXPECT_TRUE(vote.wait_for_hits());
    EXPECT_NO_THROW(meanwhile());
    vote.release();
    committing.get();
    EXPECT_EQ(fate(1), Fate::committed);
  }
};

TEST_F(Concurrency, ASecondTransactionGetsAConnectionOfItsOwn) {
  config().pool_size = 2;
  while_prepared([&] { expect_transfer_commits(2); });
}

TEST_F(Concurrency, AFullPoolIsAnErrorAndNotAHang) {
  config().pool_size = 1;
  config().pool_timeout = 50ms;
  while_prepared([&] {
    const Error error = error_from([&] { run_transfer(2); });
    EXPECT_EQ(error.code(), Errc::pool_exhausted);
    EXPECT_TRUE(contains(error.what(), "pool_size"));
  });
  expect_transfer_commits(2);
}

TEST_F(Concurrency, RunRepeatsASerializationFailure) {
  int attempts = 0;
  manager().run({.isolation = Isolation::serializable}, [&](Transaction& tx) {
    tx.on("ledger").query("SELECT cents FROM account");
    if (++attempts == 1) {
      ledger().sql().run(add_cents(1, 0));
    }
    transfer(tx, 1);
  });
  EXPECT_EQ(attempts, 2);
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Concurrency, TwoManagersInOneProcessShareTheLog) {
  Transaction open = begin_transfer(1);
  Manager{config()}.run([](Transaction& tx) { transfer(tx, 2); });
  open.commit();
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_EQ(fate(2), Fate::committed);
}

TEST_F(Concurrency, MoreThreadsThanConnectionsAllCommitWhileOneIsSignalled) {
  constexpr int workers = 8;
  constexpr int each = 25;
  config().pool_size = 4;
  manager();
  struct sigaction interrupt {};  // without SA_RESTART, so that system calls fail with EINTR
  interrupt.sa_handler = [](int) {};
  ::sigaction(SIGUSR1, &interrupt, nullptr);

  std::atomic<int> finished = 0;
  const auto work = [&](int worker) {
    for (int n = 0; n < each; ++n) {
      EXPECT_NO_THROW(run_transfer(worker * each + n)) << "worker " << worker;
    }
    ++finished;
  };
  std::vector<std::jthread> threads;
  threads.reserve(workers);
  for (int worker = 0; worker < workers; ++worker) {
    threads.emplace_back(work, worker);
  }
  EXPECT_TRUE(eventually([&] {
    ::pthread_kill(threads.front().native_handle(), SIGUSR1);
    return finished == workers;
  }));
  threads.clear();
  for (Database* one : {&orders(), &ledger()}) {
    EXPECT_EQ(one->sql().number("SELECT COUNT(*) FROM journal"), workers * each);
  }
}

// The request arrives while the worker waits for a reply to `message`. Acting on it there would
// strand a prepared branch, or pool a connection with that reply unread.
TEST_F(Concurrency, ACancelledWorkerLeavesNothingHalfDone) {
  const Messages& postgres = messages_to(Server::postgres);
  int number = 0;
  for (const char* message :
       {postgres.begin, postgres.statement, postgres.prepare, postgres.commit}) {
    SCOPED_TRACE(message);
    expect_transfer_commits(++number);
    Trap& reply = ledger().proxy().set({message, Moment::after, Effect::hold});
    std::thread worker{[&, own = ++number] { run_transfer(own); }};
    EXPECT_TRUE(reply.wait_for_hits());
    ::pthread_cancel(worker.native_handle());
    reply.release();
    worker.join();
    ASSERT_EQ(prepared(), Strings{});
    EXPECT_EQ(fate(number), Fate::committed);
  }
}

/// Whether `action` throws Errc::forked.
bool refused_after_fork(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code() == Errc::forked;
  }
  return false;
}

bool succeeds_in_child(const std::function<bool()>& body) {
  const pid_t child = checked(::fork(), "fork");
  if (child == 0) {
    // An exception must end the child, and not go on to run the remaining tests there.
    ::_exit([&]() noexcept { return body(); }() ? 0 : 1);
  }
  int status = -1;
  if (!eventually([&] { return ::waitpid(child, &status, WNOHANG) == child; })) {
    ::kill(child, SIGKILL);
  }
  return status == 0;
}

TEST_F(Concurrency, AForkedChildCannotUseOrHarmWhatItInherited) {
  std::optional<Transaction> tx = begin_transfer(1);
  const Branch& branch = tx->on("ledger");
  EXPECT_TRUE(succeeds_in_child([&] {
    const bool refused = refused_after_fork([&] { branch.exec(add_to_journal(2)); }) &&
                         refused_after_fork([&] { tx->commit(); }) &&
                         refused_after_fork([&] { run_transfer(2); });
    tx.reset();
    close_manager();
    return refused;
  }));
  EXPECT_EQ(tx->commit().pending, Strings{});
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_EQ(fate(2), Fate::absent);
}

TEST_F(Concurrency, AForkedChildCanMakeItsOwnManager) {
  Transaction tx = begin_transfer(1);
  EXPECT_TRUE(succeeds_in_child([&] {
    return Manager{config()}.run([](Transaction& own) { transfer(own, 2); }).pending.empty();
  }));
  tx.commit();
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_EQ(fate(2), Fate::committed);
}

}  // namespace
}  // namespace xatm::test
