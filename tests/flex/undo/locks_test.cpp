#include <atomic>
#include <future>

#include "flex/undo/fixture.hpp"

namespace xatm::test {
namespace {

/// In the question that a waiter asks, with no row in hand, until a lock is free.
constexpr const char* asks_for_holder = "SELECT owner FROM xatm_undo_lock WHERE id = ";

TEST_P(UndoTest, AWaitingWriterLetsTheHolderRollBack) {
  Trap& waiting = database().proxy().watch(asks_for_holder);
  std::future<flex::Outcome> second;
  EXPECT_TRUE(aborted(abort({add_cents(1, -10)}, [&] {
    second = std::async(std::launch::async,
                        [&] { return commit({add_cents(2, -7) + "; " + add_cents(1, 7)}); });
    EXPECT_TRUE(waiting.wait_for_hits(2));
    EXPECT_EQ(cents(1), opening_cents - 10);
    EXPECT_EQ(sql("SELECT id FROM account WHERE id IN (1, 2) FOR UPDATE NOWAIT").size(), 2U);
  })));
  EXPECT_TRUE(second.get().done());
  EXPECT_EQ(cents(1), opening_cents + 7);
  EXPECT_EQ(cents(2), opening_cents - 7);
}

TEST_P(UndoTest, TheWaitForALockIsBoundedAndNamesTheHolder) {
  options.lock_timeout = 30ms;
  restart();
  const flex::Outcome holder = undo->run([&](flex::UndoRun& run) {
    branches(run, {add_cents(1, -10), add_cents(2, 10)});
    const flex::Outcome loser =
        commit({add_cents(3, 1), either("UPDATE IGNORE", "UPDATE") + " account SET cents = 0"});
    EXPECT_EQ(loser.state, State::undone);
    EXPECT_TRUE(contains(loser.reason, run.id()));
    EXPECT_EQ(error_from<RolledBack>([&] {
                undo->local(resource, [](Branch& branch) { branch.exec(add_cents(1, 1)); });
              }).code(),
              Errc::lock_timeout);
  });
  EXPECT_TRUE(holder.done()) << holder.reason;
  EXPECT_EQ(cents(1), opening_cents - 10);
  EXPECT_EQ(cents(3), opening_cents);
}

TEST_P(UndoTest, ALockCoversEveryKeyThatTheServerHoldsEqual) {
  options.lock_timeout = 1ms;
  restart();
  if (!on_mysql()) {
    sql("CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = "
        "false)");
  }
  add_table("person", either("name VARCHAR(20) COLLATE utf8mb4_unicode_ci, n DOUBLE, PRIMARY KEY "
                             "(name(6), n)",
                             "name text COLLATE blind, n numeric, PRIMARY KEY (name, n)"));
  sql("INSERT INTO person VALUES ('rené', 1.0), ('margaret', 1)");
  EXPECT_TRUE(aborted(abort({"DELETE FROM person"}, [&] {
    for (const std::string& row :
         {std::string{"('RENE', 1)"}, either("('rené ', 1)", "('rené', 1.00)"),
          either("('margarita', 1)", "('Margaret', 1)")}) {
      EXPECT_TRUE(contains(commit({"INSERT INTO person VALUES " + row}).reason, "row lock")) << row;
    }
    EXPECT_TRUE(commit({"INSERT INTO person VALUES ('zoe', 1)"}).done());
  })));
  EXPECT_EQ(sql("SELECT name FROM person ORDER BY 1"), (Rows{{"margaret"}, {"rené"}, {"zoe"}}));
}

TEST_P(UndoTest, ALocalTransactionAndALockingReadCanWaitForARun) {
  Trap& waiting = database().proxy().watch(asks_for_holder);
  const auto locally = [&](const std::function<void(Branch&)>& work) {
    std::future<void> waiter;
    EXPECT_TRUE(aborted(abort({add_cents(1, -10)}, [&] {
      const int asked = waiting.hits();
      waiter = std::async(std::launch::async, [&] { undo->local(resource, work); });
      EXPECT_TRUE(waiting.wait_for_hits(asked + 1));
    })));
    waiter.get();
  };
  locally([&](Branch& branch) {
    const Result rows = undo->lock_rows(branch, "account", either("id = ?", "id = $1"), {1});
    EXPECT_EQ(rows[0].columns(), (Strings{"id", "cents"}));
    EXPECT_EQ(rows[0]["cents"].as<int>(), opening_cents);
  });
  locally([](Branch& branch) { branch.script(add_cents(1, 3) + "; " + add_cents(2, -3)); });
  EXPECT_EQ(cents(1), opening_cents + 3);
  EXPECT_EQ(leftovers(), 0);
}

TEST_P(UndoTest, ALockingReadHoldsItsRowsUntilTheRunEnds) {
  options.lock_timeout = 1ms;
  restart();
  const flex::Outcome reader = undo->run([&](flex::UndoRun& run) {
    run.branch(resource, [&](Branch& branch) {
      EXPECT_EQ(undo->lock_rows(branch, "account", "id < 50").size(), 50U);
    });
    EXPECT_TRUE(contains(commit({add_cents(49, 1)}).reason, "row lock"));
    EXPECT_TRUE(aborted(abort({add_cents(50, 1)})));
  });
  EXPECT_TRUE(reader.done()) << reader.reason;
  EXPECT_EQ(leftovers(), 0);

  const auto lock_in = [&](const Branch& branch, const char* table) {
    return undo->lock_rows(branch, table, "1 = 1").size();
  };
  EXPECT_EQ(error_from([&] {
              rig.manager().run([&](Transaction& tx) { lock_in(tx.on(resource), "account"); });
            }).code(),
            Errc::usage);
  EXPECT_EQ(error_from([&] {
              undo->local(resource, [&](Branch& branch) { lock_in(branch, "journal"); });
            }).code(),
            Errc::unsuitable_table);
}

TEST_P(UndoTest, RunsThatContendForFewRowsConserveMoney) {
  std::atomic<int> moved = 0;
  std::vector<std::future<void>> clients;
  clients.reserve(4);
  for (int client = 0; client < 4; ++client) {
    clients.push_back(std::async(std::launch::async, [&, client] {
      for (int round = 0; round < 6; ++round) {
        const Strings transfer{add_cents(round % 2, -1), add_cents(2, 1)};
        if ((round + client) % 3 == 0) {
          EXPECT_TRUE(aborted(abort(transfer)));
        } else {
          moved += commit(transfer).done() ? 1 : 0;
        }
      }
    }));
  }
  for (auto& client : clients) {
    client.get();
  }
  EXPECT_EQ(moved, 16);
  EXPECT_EQ(cents(2), opening_cents + 16);
  EXPECT_EQ(leftovers(), 0);
}

}  // namespace
}  // namespace xatm::test
