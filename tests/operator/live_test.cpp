// What `xatm status` sees of a job that is running, and `xatm end`.

#include <fmt/format.h>

#include <atomic>

#include "operator/fixture.hpp"
#include "support/background.hpp"

namespace xatm::test {
namespace {

class LiveStatus : public OperatorTest {
 protected:
  LiveStatus() {
    if (orders().is_oracle_mysql()) {
      orders().sql().run("GRANT SELECT ON performance_schema.* TO " + orders().name());
    }
  }

  /// Runs `sql` in a new session, which may have to wait. Returns the session's number.
  std::string start(Database& database, const std::string& sql) {
    auto session = std::make_unique<Session>(
        Endpoint::in_sandbox(database.server(), database.name()), 2 * patience);
    std::string number = session->text(&database == &orders() ? "SELECT CONNECTION_ID()"
                                                              : "SELECT pg_backend_pid()");
    waiters.emplace_back([sql, own = std::move(session)] { EXPECT_NO_THROW(own->run(sql)); });
    return number;
  }

  /// The first status that holds all of `parts`.
  Finished await_status(const Strings& parts) {
    Finished last;
    EXPECT_TRUE(eventually([&] {
      std::this_thread::sleep_for(110ms);  // InnoDB refreshes its lists only after 100 ms unread
      last = xatm({"status", "--json"});
      return std::ranges::all_of(parts, [&](auto& part) { return !!contains(last.out, part); });
    })) << last;
    return last;
  }

  std::vector<std::jthread> waiters;
};

TEST_F(LiveStatus, AHungTransactionShowsWhomItBlocksAndCanBeEnded) {
  Transaction hung = manager().begin({.label = "stocktake"});
  transfer(hung, 1);
  const Json harmless{await_status({"stocktake"}).out};
  EXPECT_EQ(harmless["/state"], "clean");
  EXPECT_EQ(harmless["/open/0/id"], hung.id());
  EXPECT_EQ(harmless["/open/0/owner/pid"], std::to_string(::getpid()));

  const Strings blocked{start(orders(), add_cents(1, 0)), start(ledger(), add_cents(1, 0))};
  const Finished stuck = await_status({R"("stuck":true)"});
  EXPECT_EQ(stuck.status, 3);
  const Json json{stuck.out};
  EXPECT_EQ(json.each("/open/0/branches", "resource"), (Strings{"orders", "ledger"}));
  EXPECT_EQ(json.each("/open/0/branches/0/blocks", "session"), Strings{blocked[0]});
  EXPECT_EQ(json.each("/open/0/branches/1/blocks", "session"), Strings{blocked[1]});
  EXPECT_GE(std::stoi(json["/open/0/age_seconds"]), 4);
  EXPECT_TRUE(printed(xatm({"status"}), 3, {"is open, and stuck", "end " + hung.id()}));
  EXPECT_TRUE(printed(xatm({"status", "--prometheus"}), 3,
                      {fmt::format("xatm_stuck_transactions{{name=\"{}\"}} 1", config().name)}));

  EXPECT_NE(xatm({"end", hung.id()}).status, 0);
  EXPECT_EQ(status(3)["/open/0/stuck"], "true");
  EXPECT_TRUE(exited(xatm({"end", hung.id(), "--yes", "--reason", "it hangs"}), 0));
  waiters.clear();
  EXPECT_THROW(hung.commit(), RolledBack);
  EXPECT_EQ(fate(1), Fate::absent);
  EXPECT_EQ(audit()["/entries/0/action"], "end");
  EXPECT_EQ(audit()["/entries/0/reason"], "it hangs");
  expect_transfer_commits(1);
  EXPECT_EQ(await_status({R"("open":[])"}).status, 0);
}

TEST_F(LiveStatus, AStoppedProcessIsSeenOnTheServersAlone) {
  first_run();
  Trap& trap = ledger().proxy().hold(messages_to(Server::postgres).statement);
  Job job{config_file()};
  job.open().transfer(1);
  ASSERT_TRUE(trap.wait_for_hits());
  ::kill(job.pid(), SIGSTOP);
  const std::string blocked = start(orders(), add_cents(1, 0));

  const Json json{await_status({R"("stuck":true)"}).out};
  EXPECT_EQ(json["/open/0/owner/pid"], std::to_string(job.pid()));
  EXPECT_EQ(json.each("/open/0/branches/0/blocks", "session"), Strings{blocked});
  EXPECT_TRUE(exited(xatm({"end", json["/open/0/id"], "--yes"}), 0));
  waiters.clear();
  ::kill(job.pid(), SIGCONT);
  trap.release(Effect::pass);
  EXPECT_TRUE(job.sync());
  EXPECT_EQ(fate(1), job.told(1) == Told::committed ? Fate::committed : Fate::absent);
}

TEST_F(LiveStatus, EndLeavesAloneWhatIsNotAnOpenTransactionOfTheJob) {
  const std::string id = crash_at(Stage::decided).front();
  const auto stranger = ledger().connect();
  stranger->run("BEGIN; " + add_cents(2, 0));
  for (const std::string& name : {id, "ledger/" + stranger->text("SELECT pg_backend_pid()")}) {
    EXPECT_TRUE(contains(xatm({"end", name, "--yes"}).err, "is not an open transaction"));
  }
  stranger->run("COMMIT");
  expect_recovery_commits();
}

TEST_F(LiveStatus, EndNamesAResourceThatItCannotRead) {
  Transaction hung = begin_transfer(1);
  await_status({hung.id()});
  ledger().proxy().go_down();
  EXPECT_TRUE(printed(xatm({"end", hung.id(), "--yes"}), 0,
                      {"on 'orders' is ended", "'ledger' cannot be read"}));
  orders().sql().run(add_cents(1, 0));
  EXPECT_THROW(hung.commit(), RolledBack);
}

TEST_F(LiveStatus, ATransactionThatWaitsItselfIsNotTheStuckOne) {
  config().lock_timeout = 30s;
  const auto stranger = ledger().connect();
  stranger->run("BEGIN; " + add_cents(2, 0));
  Transaction victim = begin_transfer(1);
  waiters.emplace_back(
      [&] { EXPECT_NO_THROW(victim.on("ledger").exec(add_cents(2, 0)); victim.commit()); });
  start(ledger(), add_cents(1, 0));
  const Finished status = await_status({R"("waited_seconds":7)"});
  EXPECT_EQ(status.status, 0) << status;
  stranger->run("ROLLBACK");
  waiters.clear();
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(LiveStatus, AnAlterAndTheReadersBehindItAreBlocked) {
  Transaction hung = begin_transfer(1);
  for (Database* database : {&orders(), &ledger()}) {
    const std::string alter = start(*database, "ALTER TABLE account ADD COLUMN note INT");
    await_status({R"({"session":)" + alter + R"(,"user")"});
    const std::string reader = start(*database, "SELECT COUNT(*) FROM account");
    const Json json{await_status({R"({"session":)" + reader + R"(,"user")"}).out};
    const std::string blocks = database == &orders() ? "/open/0/branches/0/blocks"  //
                                                     : "/open/0/branches/1/blocks";
    EXPECT_TRUE(std::ranges::is_permutation(json.each(blocks, "session"), Strings{alter, reader}));
    EXPECT_EQ(json.each(blocks, "metadata"), (Strings{"true", "true"}));
  }
  hung.rollback();
  waiters.clear();
  for (Database* database : {&orders(), &ledger()}) {
    database->sql().run("ALTER TABLE account DROP COLUMN note");
  }
}

TEST_F(LiveStatus, ABusyJobShowsItsRateAndIsNeverStuck) {
  manager();
  std::atomic<int> next = 0;
  for (int client = 0; client < 4; ++client) {
    waiters.emplace_back([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        run_transfer(++next * account_count);  // all on one row
      }
    });
  }
  const Json json{await_status({R"("mean_seconds":)", R"(E-)"}).out};
  EXPECT_EQ(json["/processes/0/pid"], std::to_string(::getpid()));
  EXPECT_GT(std::stod(json["/processes/0/commits_per_second"]), 0);
  EXPECT_GE(std::stod(json["/processes/0/p99_seconds"]), 1e-4);
  for (int look = 0; look < 30; ++look) {
    EXPECT_TRUE(exited(xatm({"status"}), 0, "clean"));
  }
  waiters.clear();
}

TEST_F(LiveStatus, WatchRedrawsUntilItIsStopped) {
  crash_at(Stage::decided);
  Child watch{command({"status", "--watch"})};
  ASSERT_TRUE(eventually([&] { return contains(watch.out(), "1 transaction is unfinished"); }));
  expect_recovery_commits();
  EXPECT_TRUE(eventually([&] { return contains(watch.out(), "clean: nothing is unfinished"); }));
  ::kill(watch.pid(), SIGINT);
  EXPECT_TRUE(exited(watch.finish(), 0));
}

}  // namespace
}  // namespace xatm::test
