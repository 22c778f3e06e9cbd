// Work under a once key commits at most once. The work here is a payment that nothing else would
// keep from being made twice.

#include <latch>
#include <list>

#include "fixture.hpp"

namespace xatm::test {
namespace {

class OnceTest : public ManagerTest {
 protected:
  /// A cent from `from` to the next account, within each resource.
  static std::string payment(int from = 1) {
    return add_cents(from, -1) + "; " + add_cents(from + 1, 1);
  }

  Receipt pay(const std::string& key) {
    return manager().run({.once = key}, [&](Transaction& tx) { pay_in(tx); });
  }

  void pay_in(Transaction& tx, int from = 1) const {
    for (const std::string& resource : resources) {
      tx.on(resource).script(payment(from));
    }
  }

  [[nodiscard]] Arguments exec(const std::string& key) const {
    Arguments arguments{"exec", "--once", key};
    for (const std::string& resource : resources) {
      arguments.insert(arguments.end(), {"--on", resource, payment()});
    }
    return arguments;
  }

  void expect_payments(int count) {
    for (const std::string& resource : resources) {
      EXPECT_EQ(database(resource).sql().number("SELECT SUM(ABS(cents - 1000)) FROM account"),
                2 * count)
          << "on " << resource;
    }
  }

  Strings resources{"orders", "ledger"};
};

class Once : public OnceTest, public testing::WithParamInterface<Reach> {
 protected:
  Once() { resources = GetParam().resources; }
};

TEST_P(Once, ARepeatDoesNoWork) {
  const Receipt first = pay("key");
  EXPECT_FALSE(first.already_done);
  close_manager();
  const Receipt second =
      manager().run({.once = "key"}, [](Transaction&) { ADD_FAILURE() << "work was repeated"; });
  EXPECT_TRUE(second.already_done);
  EXPECT_EQ(second.id, first.id);

  Transaction heedless = manager().begin({.once = "key"});
  EXPECT_TRUE(heedless.already_done());
  pay_in(heedless);
  EXPECT_TRUE(heedless.commit().already_done);
  expect_payments(1);
}

// Each thread has rows of its own and has done its work, so only the decision can tell them apart.
TEST_P(Once, OneOfManyThreadsWins) {
  constexpr int racers = 6;
  std::latch worked{racers};
  std::vector<std::future<Receipt>> threads;
  for (int racer = 0; racer < racers; ++racer) {
    Transaction tx = manager().begin({.once = "key"});
    pay_in(tx, 2 * racer);
    threads.push_back(in_background([&worked, tx = std::move(tx)]() mutable {
      worked.arrive_and_wait();
      return tx.commit();
    }));
  }
  int winners = 0;
  for (auto& thread : threads) {
    const Receipt receipt = thread.get();
    winners += receipt.already_done ? 0 : 1;
    EXPECT_EQ(receipt.id, pay("key").id);
  }
  EXPECT_EQ(winners, 1);
  expect_payments(1);
}

TEST_P(Once, OneOfManyProcessesWins) {
  constexpr int racers = 3;
  first_run();
  Trap& gate = database(resources.front()).proxy().on_every("UPDATE account", Effect::hold);
  std::list<Child> processes;
  for (int racer = 0; racer < racers; ++racer) {
    processes.emplace_back(command(exec("key")));
  }
  ASSERT_TRUE(gate.wait_for_hits(racers));
  gate.release();
  int losers = 0;
  for (Child& process : processes) {
    const Finished end = process.finish();
    EXPECT_TRUE(exited(end, 0));
    losers += contains(end.out, "already done") ? 1 : 0;
  }
  EXPECT_EQ(losers, racers - 1);
  expect_payments(1);
}

TEST_P(Once, ARerunAfterACrashPaysOnlyIfTheFirstRunHadNotDecided) {
  first_run();
  Database& struck = database(resources.back());
  const Messages& messages = messages_to(struck.server());
  int payments = 0;
  for (const char* text : {messages.prepare, messages.commit}) {
    for (const Moment moment : {Moment::before, Moment::after}) {
      const Arguments arguments = exec(fmt::format("key {}", ++payments));
      std::optional<Child> job;
      kill_at(struck, {.text = text, .moment = moment},
              [&]() -> Child& { return job.emplace(command(arguments)); });
      const bool decided = text == messages.commit;
      EXPECT_TRUE(exited(xatm(arguments), 0, decided ? "already done" : "committed "));
      expect_payments(payments);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Keys, Once, every_reach, row_name);

TEST_F(OnceTest, ARollbackLeavesTheKeyFree) {
  manager().begin({.once = "key"}).rollback();
  ledger().proxy().set({.text = "PREPARE TRANSACTION", .effect = Effect::refuse});
  error_from<RolledBack>([&] { pay("key"); });
  EXPECT_FALSE(pay("key").already_done);
  expect_payments(1);
}

TEST_F(OnceTest, WorkThatWritesNothingStillUsesTheKey) {
  EXPECT_FALSE(manager().run({.once = "key"}, [](Transaction&) {}).already_done);
  EXPECT_TRUE(pay("key").already_done);
  expect_payments(0);
}

TEST_F(OnceTest, ALoserThatFailsOverTheWinnersWorkIsToldAlreadyDone) {
  const auto lose = [&](const std::string& key, const Manager::Work& failure) {
    Receipt winner;
    const Receipt loser = manager().run({.once = key}, [&](Transaction& tx) {
      winner = manager().run({.once = key}, [&](Transaction& rival) { pay_in(rival); });
      failure(tx);
    });
    EXPECT_TRUE(loser.already_done);
    EXPECT_EQ(loser.id, winner.id);
  };
  lose("refused",
       [](Transaction& tx) { tx.on("ledger").exec("INSERT INTO account VALUES (1, 0)"); });
  lose("thrown", [](Transaction&) { throw std::domain_error{"it is paid"}; });
  expect_payments(2);
}

TEST_F(OnceTest, TheLoserHearsWhatTheWinnerHasPending) {
  config().finish_timeout = 200ms;
  Trap& outage = ledger().proxy().on_every("COMMIT PREPARED", Effect::cut);
  const Receipt winner = pay("key");
  const Receipt loser = pay("key");
  EXPECT_TRUE(loser.already_done);
  EXPECT_EQ(loser.id, winner.id);
  EXPECT_EQ(loser.pending, Strings{"ledger"});
  EXPECT_TRUE(exited(xatm(exec("key")), 3, "still pending on ledger"));
  outage.release();
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(pay("key").pending, Strings{});
  expect_payments(1);
}

TEST_F(OnceTest, AWinnerThatWasSplitByHandIsNotCalledDone) {
  config().finish_timeout = 200ms;
  Trap& outage = ledger().proxy().on_every("COMMIT PREPARED", Effect::cut);
  Options options;
  options.once = "key";
  const auto work = [](Transaction& tx) {
    tx.on("orders").exec(add_to_journal(1));
    tx.on("ledger").exec(add_to_journal(1));
  };
  const Receipt winner = manager().run(options, work);
  close_manager();
  ledger().roll_back_prepared(winner.id);
  outage.release();
  EXPECT_EQ(error_from<Mixed>([&] { manager().run(options, work); }).id(), winner.id);
  EXPECT_EQ(fate(1), Fate::split);
}

TEST_F(OnceTest, KeysThatDifferInOneByteAreDifferentAtAnyLength) {
  Strings keys{"key", "KEY", "key ", std::string{"key\0", 4}, "\xff\n'"};
  for (const std::size_t length : {400U, 401U, 416U, 511U, 512U, 1024U, 4096U}) {
    keys.emplace_back(length, 'k');
    keys.push_back(std::string(length - 1, 'k') + 'j');
  }
  for (const bool repeat : {false, true}) {
    for (const std::string& key : keys) {
      EXPECT_EQ(pay(key).already_done, repeat) << key.size() << " bytes";
    }
  }
  EXPECT_EQ(error_from([&] { pay(std::string(4097, 'k')); }).code(), Errc::limit);
  expect_payments(static_cast<int>(keys.size()));
}

TEST_F(OnceTest, TheCommandTellsWhetherAKeyIsDone) {
  EXPECT_TRUE(exited(xatm({"status", "--once", "key"}), 1, "not done"));
  EXPECT_TRUE(exited(xatm(exec("key")), 0, "committed "));
  const std::string id = pay("key").id;
  EXPECT_TRUE(exited(xatm(exec("key")), 0, "already done, by " + id));
  EXPECT_TRUE(exited(xatm({"status", "--once", "key"}), 0, id));
  EXPECT_TRUE(exited(xatm({"status", "--json", "--once", "key"}), 0, id));
  EXPECT_TRUE(exited(xatm({"status", "--once", "other"}), 1, "not done"));
  EXPECT_TRUE(exited(xatm(exec("")), 2, "empty"));
  EXPECT_TRUE(exited(xatm({"status", "--once", ""}), 2, "empty"));
  expect_payments(1);
}

TEST_F(OnceTest, PruningWarnsAsksAndIsAuditedAndThenTheKeyRunsAgain) {
  const Strings keys{"key", std::string(2000, 'k')};
  for (const std::string& key : keys) {
    pay(key);
  }
  EXPECT_TRUE(exited(xatm({"prune", "--yes"}), 2, "--older-than"));
  EXPECT_TRUE(exited(xatm({"prune", "--older-than", "1h", "--yes"}), 0, "pruned 0 once keys"));
  EXPECT_TRUE(exited(xatm({"prune", "--older-than", "1ms"}), 4, "can run again"));
  EXPECT_TRUE(pay("key").already_done);
  EXPECT_FALSE(contains(xatm({"audit"}).out, "prune"));

  const Finished pruned = xatm({"prune", "--older-than", "1ms", "--yes", "--reason", "year end"});
  EXPECT_TRUE(exited(pruned, 0, "pruned 2 once keys"));
  EXPECT_TRUE(contains(pruned.out, "can run again"));
  EXPECT_TRUE(exited(xatm({"audit"}), 0, "year end"));
  for (const std::string& key : keys) {
    EXPECT_FALSE(pay(key).already_done);
  }
  expect_payments(4);
}

TEST_F(OnceTest, PruningReachesEveryOneOfManyKeys) {
  constexpr int threads = 10;
  constexpr int each = 210;
  Manager& shared = manager();
  on_threads(threads, [&](int thread) {
    for (int key = 0; key < each; ++key) {
      shared.run({.once = fmt::format("{}/{}", key, thread)}, [](Transaction&) {});
    }
  });
  const Arguments prune{"prune", "--older-than", "1ms", "--yes"};
  EXPECT_TRUE(exited(xatm(prune), 0, fmt::format("pruned {} once keys", threads * each)));
  EXPECT_TRUE(exited(xatm(prune), 0, "pruned 0 once keys"));
}

}  // namespace
}  // namespace xatm::test
