// What only looks: status, check, recover --dry-run, and the Manager's metrics.

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "base/text.hpp"
#include "operator/fixture.hpp"
#include "support/job.hpp"

namespace xatm::test {
namespace {

using namespace std::string_literals;

class Status : public OperatorTest {
 protected:
  /// Runs every command that only looks. Returns all that they printed.
  std::string look(int expected_exit) {
    std::string output;
    for (const Arguments& arguments : {Arguments{"status"},
                                       {"status", "--json"},
                                       {"status", "--prometheus"},
                                       {"recover", "--dry-run"}}) {
      const Finished finished = xatm(arguments);
      EXPECT_TRUE(exited(finished, expected_exit)) << arguments.back();
      output += finished.out + finished.err;
    }
    return output + xatm({"check"}).out + xatm({"audit"}).out;
  }

  void expect_looking_changes_nothing(int expected_exit) {
    const std::string log = read_bytes(log_file(*this));
    const Strings before = databases();
    look(expected_exit);
    EXPECT_TRUE(read_bytes(log_file(*this)) == log);
    EXPECT_EQ(databases(), before);
  }

  /// For output that should be ASCII: no byte of the hostile input may come through raw.
  static void expect_plain_text(const std::string& output) {
    EXPECT_TRUE(std::all_of(output.begin(), output.end(), [](char letter) {
      return letter == '\n' || (letter >= ' ' && letter <= '~');
    })) << output;
    EXPECT_FALSE(contains(output, "\nforged"));
  }

  std::string gauge(const std::string& name, int value, const std::string& labels = {}) {
    return fmt::format("\nxatm_{}{{name=\"{}\"{}}} {}\n", name, config().name, labels, value);
  }
};

TEST_F(Status, BeforeAFirstRunCreatesNothing) {
  expect_looking_changes_nothing(0);
  EXPECT_FALSE(exists(config().log));
  EXPECT_EQ(status(0)["/log_id"], "null");
}

TEST_F(Status, WithAnOlderLogDoesNotEvenMarkIt) {
  first_run();
  const std::string older = read_bytes(log_file(*this));
  crash_at(Stage::orders_committed);
  const std::string current = read_bytes(log_file(*this));
  overwrite(log_file(*this), older);
  expect_looking_changes_nothing(4);
  EXPECT_EQ(status(4)["/transactions/0/decision"], "unknown");
  overwrite(log_file(*this), current);
  expect_recovery_commits();
}

TEST_F(Status, ShowsADecidedTransactionAndChangesNothing) {
  const std::string id = crash_at(Stage::orders_committed).front();
  const std::string xid = prepared().at(0);
  const std::string next = "xatm --config " + config_file().string() + " recover";
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  expect_looking_changes_nothing(3);

  const Json json = status(3);
  EXPECT_EQ(json["/state"], "unfinished");
  EXPECT_EQ(json.each("/transactions", "id"), Strings{id});
  EXPECT_EQ(json["/transactions/0/label"], "transfer 1");
  EXPECT_LT(std::stoi(json["/transactions/0/age_seconds"]), 600);
  EXPECT_EQ(json["/transactions/0/owner/host"], host.data());
  EXPECT_EQ(json["/transactions/0/owner/state"], "dead");
  EXPECT_EQ(json["/transactions/0/decision"], "commit");
  EXPECT_EQ(json.each("/transactions/0/branches", "resource"), (Strings{"ledger", "orders"}));
  EXPECT_EQ(json.each("/transactions/0/branches", "state"), (Strings{"prepared", "absent"}));
  EXPECT_EQ(json["/transactions/0/branches/0/xid"], xid);
  EXPECT_EQ(json["/transactions/0/next"], next);

  EXPECT_TRUE(printed(xatm({"status"}), 3,
                      {id, "\"transfer 1\"", host.data() + ", dead"s, "commit: the log holds",
                       "ledger: prepared", "orders: finished", next, "1 transaction is"}));
  EXPECT_TRUE(printed(
      xatm({"status", "--prometheus"}), 3,
      {gauge("status", 3), gauge("unfinished_transactions", 1), gauge("refusals", 0),
       gauge("resource_up", 1, R"(,resource="ledger")"),
       gauge("unfinished_info", 1, ",id=\"" + id + R"(",decision="commit",label="transfer 1")")}));
  EXPECT_TRUE(
      printed(xatm({"recover", "--dry-run"}), 3,
              {"the log holds", "COMMIT PREPARED '" + xid + "';", "would finish 1 branch"}));
  expect_recovery_commits();
}

TEST_F(Status, ShowsAnUndecidedTransactionWithSqlThatWorks) {
  crash_at(Stage::undecided);
  expect_looking_changes_nothing(3);
  EXPECT_TRUE(printed(xatm({"status"}), 3, {"unknown, because nothing was logged", "rollback: "}));
  EXPECT_EQ(status(3)["/transactions/0/label"], "null");

  const std::string plan = xatm({"recover", "--dry-run"}).out;
  for (Database* database : {&orders(), &ledger()}) {
    const std::size_t start = plan.find(messages_to(database->server()).roll_back_prepared);
    database->sql().run(plan.substr(start, plan.find(';', start) - start));
  }
  EXPECT_EQ(fate(1), Fate::absent);
  EXPECT_EQ(status(0)["/transactions"], "[]");
}

TEST_F(Status, NamesBlockedSessionsAndSaysWhereThatIsAGuess) {
  if (orders().is_oracle_mysql()) {
    orders().sql().run("GRANT SELECT ON performance_schema.data_lock_waits TO " + orders().name());
  }
  crash_at(Stage::decided, {1, 2});
  Strings sessions;
  std::vector<std::jthread> waiters;
  for (Database* database : {&ledger(), &orders()}) {
    auto session = database->connect();
    sessions.push_back(session->text(database == &orders() ? "SELECT CONNECTION_ID()"
                                                           : "SELECT pg_backend_pid()"));
    waiters.emplace_back(
        [waiter = std::move(session)] { EXPECT_NO_THROW(waiter->run(add_cents(1, 0))); });
  }
  EXPECT_TRUE(eventually([&] {
    std::this_thread::sleep_for(110ms);  // InnoDB refreshes its lists only after 100 ms unread
    return contains(xatm({"status", "--prometheus"}).out, gauge("blocked_sessions", 2));
  }));

  const Json json = status(3);
  const bool first = json["/transactions/0/label"] == "transfer 1";
  const std::string holder = first ? "/transactions/0/branches" : "/transactions/1/branches";
  const std::string other = first ? "/transactions/1/branches" : "/transactions/0/branches";
  EXPECT_EQ(json.each(holder + "/0/blocks", "session"), Strings{sessions[0]});
  EXPECT_EQ(json.each(holder + "/0/blocks", "guess"), Strings{"false"});
  EXPECT_EQ(json[other + "/0/blocks"], "[]");
  EXPECT_EQ(json.each(holder + "/1/blocks", "session"), Strings{sessions[1]});
  EXPECT_EQ(json.each(holder + "/1/blocks", "guess"), Strings{"true"});
  EXPECT_TRUE(printed(xatm({"status"}), 3,
                      {"blocks session " + sessions[0] + " (postgres)",
                       "blocks session " + sessions[1] + " (root)", "a guess"}));
  expect_recovery_commits();
}

TEST_F(Status, NeverTakesAnUnreachableResourceForAnEmptyOne) {
  const std::string id = crash_at(Stage::orders_committed).front();
  ledger().proxy().disconnect();
  EXPECT_TRUE(printed(xatm({"status"}), 3, {id, "'ledger' is unreachable", "ledger: unreachable"}));
  EXPECT_EQ(status(3).each("/resources", "reachable"), (Strings{"false", "true"}));
  ledger().proxy().reconnect();
  expect_recovery_commits();

  ledger().proxy().disconnect();
  EXPECT_TRUE(exited(xatm({"status"}), 3, "not known to be clean"));
  EXPECT_TRUE(exited(xatm({"status", "--prometheus"}), 3,
                     gauge("resource_up", 0, R"(,resource="ledger")")));
  EXPECT_TRUE(exited(xatm({"check"}), 3, "1 problem"));
}

TEST_F(Status, IsCleanWhileAJobRunsUnderLoad) {
  Manager& shared = manager();
  std::atomic<int> next = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        EXPECT_NO_THROW(shared.run([&](Transaction& tx) { transfer(tx, ++next); }));
      }
    }};
  }
  for (int round = 0; round < 10 || next < 100; ++round) {
    ASSERT_EQ(status(0)["/state"], "clean");
  }
  EXPECT_TRUE(exited(xatm({"check"}), 0, "0 problems"));
  threads.clear();
  EXPECT_EQ(shared.metrics().rolled_back, 0U);
}

TEST_F(Status, ShowsAPausedOwnerAsAliveAndNothingTakesItsWork) {
  Job job{config_file()};
  ASSERT_TRUE(job.open().sync());
  Trap& vote = ledger().proxy().hold("PREPARE TRANSACTION", Moment::after);
  job.transfer(1);
  ASSERT_TRUE(vote.wait_for_hits());
  ASSERT_TRUE(eventually([&] { return prepared().size() == 2; }));
  ::kill(job.pid(), SIGSTOP);

  const Json json = status(3);
  EXPECT_EQ(json["/transactions/0/owner/state"], "alive");
  EXPECT_EQ(json["/transactions/0/owner/pid"], std::to_string(job.pid()));
  EXPECT_EQ(json["/transactions/0/decision"], "undecided");
  EXPECT_TRUE(exited(xatm({"recover", "--dry-run"}), 3, "would finish 0 branches"));
  EXPECT_TRUE(exited(xatm({"recover"}), 0, "finished 0 branches"));

  vote.release();
  ::kill(job.pid(), SIGCONT);
  ASSERT_TRUE(job.sync());
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Status, KeepsAHostileLabelText) {
  config().finish_timeout = 1ms;
  Trap& stuck = refuse_commits(ledger());
  manager().run({.label = "a\"b'\\\nforged\x1b[2J\0\xff\xc2\x9b\xe2\x80\xae"s},
                [](Transaction& tx) { transfer(tx, 1); });
  close_manager();
  stuck.release();

  expect_plain_text(look(3));
  EXPECT_EQ(status(3)["/transactions/0/label"],
            "a\"b'\\\nforged\x1b[2J\0"s + R"(\xff\xc2\x9b\xe2\x80\xae)");
  EXPECT_TRUE(exited(xatm({"status"}), 3, R"(a"b'\\x0aforged\x1b[2J\x00\xff)"));
  EXPECT_TRUE(exited(xatm({"status", "--prometheus"}), 3, R"(label="a\"b'\\\\x0aforged\\x1b[2J)"));
  expect_recovery_commits();
}

class ForeignBranch : public Status, public testing::WithParamInterface<Server> {
 protected:
  /// Prepares journal entry 7 under the longest and oddest id that the server takes.
  Undo prepare_one(Database& database) {
    std::string part = "'\"\\\nforged\x1b[2J,\0\xff"s;
    part.resize(64, '\x80');
    const bool mysql = database.server() == Server::mysql;
    const std::string id = mysql ? fmt::format("X'{0}', X'{0}', 77", detail::to_hex(part))
                                 : R"(E'\'"\\\nforged\x1b[2J,\u202e)" + std::string(180, 'x') + "'";
    database.connect()->run(
        mysql ? fmt::format("XA START {0}; {1}; XA END {0}; XA PREPARE {0}", id, add_to_journal(7))
              : fmt::format("BEGIN; {}; PREPARE TRANSACTION {}", add_to_journal(7), id));
    return Undo{[&database, id] {
      if (!database.prepared("'").empty()) {
        database.sql().run(messages_to(database.server()).roll_back_prepared + " "s + id);
      }
    }};
  }
};

TEST_P(ForeignBranch, IsListedApartAndLeftAloneWithSqlThatWorks) {
  Database& db = database(GetParam());
  crash_at(Stage::decided);
  const Undo branch = prepare_one(db);
  expect_recovery_commits();
  expect_plain_text(look(0));

  const Json json = status(0);
  ASSERT_EQ(json.each("/foreign", "resource"), Strings{resource_on(GetParam())});
  const std::string literal = json["/foreign/0/literal"];
  const std::string sql = json["/foreign/0/commit_sql"];
  EXPECT_TRUE(printed(xatm({"status"}), 0, {"Other managers' branches", literal}));
  EXPECT_TRUE(
      printed(xatm({"resolve", literal, "--commit", "--yes"}), 4, {"is not this job's", sql}));
  ASSERT_EQ(db.prepared("'").size(), 1U);
  db.sql().run(sql);
  EXPECT_TRUE(db.has_transfer(7));
}

INSTANTIATE_TEST_SUITE_P(On, ForeignBranch, both_servers, server_name);

using Check = OperatorTest;

TEST_F(Check, PassesASoundSetUpBeforeAndAfterItsFirstRun) {
  EXPECT_TRUE(printed(xatm({"check"}), 0, {"there is none yet", "PostgreSQL", "0 problems"}));
  first_run();
  EXPECT_TRUE(printed(xatm({"check"}), 0, {"pass their checksums", "0 problems"}));
}

TEST_F(Check, WarnsOfWhatCanSpoilATransaction) {
  const Strings remedies{"same server as 'orders'", "these tables: notes", "ENGINE = InnoDB",
                         "these tables: scratch",   "GRANT PROCESS",       "raise max_connections",
                         "below pool_size"};
  add_resource("reports", Server::postgres);
  const std::string sound = xatm({"check"}).out;
  EXPECT_FALSE(contains(sound, "same server"));

  add_resource("stock", Server::mysql);
  orders().create_table("notes (n INT) ENGINE = MyISAM");
  orders().sql().run("REVOKE PROCESS ON *.* FROM " + orders().name());
  ledger().sql().run("CREATE UNLOGGED TABLE scratch (n INT)");
  config().pool_size = 301;
  EXPECT_TRUE(printed(xatm({"check"}), 0, remedies));
}

TEST_F(Check, GivesTheTablesToAnAccountThatCannotCreateThem) {
  orders().sql().run(fmt::format("REVOKE CREATE ON {0}.* FROM {0}", orders().name()));
  ledger().sql().run("REVOKE CREATE ON SCHEMA public FROM " + ledger().name());
  EXPECT_TRUE(
      printed(xatm({"check"}), 2, {"CREATE TABLE IF NOT EXISTS xatm_anchor", "2 problems"}));
}

TEST_F(Check, FindsAnAnchorThatCannotBeWritten) {
  first_run();
  orders().sql().run(fmt::format("REVOKE UPDATE ON {0}.* FROM {0}", orders().name()));
  ledger().sql().run("REVOKE UPDATE ON xatm_anchor FROM " + ledger().name());
  EXPECT_TRUE(printed(xatm({"check"}), 2, {"SELECT, INSERT and UPDATE", "2 problems"}));
}

using Counting = OperatorTest;

TEST_F(Counting, CoversEachOutcomeAndPhase) {
  crash_at(Stage::decided);
  run_transfer(2);
  run_transfer(3, {"ledger"});
  begin_transfer(4).rollback();
  error_from<Mixed>(
      [&] { manager().run([](Transaction& tx) { commit_on_loan(tx.on("ledger")); }); });
  int attempts = 0;
  manager().run([&](Transaction& tx) {
    tx.on("ledger").exec(++attempts == 1 ? "DO 'BEGIN RAISE serialization_failure; END'"
                                         : add_to_journal(5));
  });

  const Metrics metrics = manager().metrics();
  EXPECT_EQ(metrics.recovered_branches, 2U);
  EXPECT_EQ(metrics.committed, 3U);
  EXPECT_EQ(metrics.rolled_back, 2U);
  EXPECT_EQ(metrics.mixed, 1U);
  EXPECT_EQ(metrics.retried, 1U);
  EXPECT_EQ(metrics.in_doubt + metrics.left_pending, 0U);
  EXPECT_EQ(metrics.prepare_time.count, 1U);
  EXPECT_EQ(metrics.log_time.count, 1U);
  EXPECT_EQ(metrics.commit_time.count, 3U);
  const Histogram& times = metrics.transaction_time;
  EXPECT_GT(times.sum, metrics.commit_time.sum);
  EXPECT_EQ(times.buckets.back().count, 3U);
  EXPECT_TRUE(std::is_sorted(times.buckets.begin(), times.buckets.end(),
                             [](auto one, auto other) { return one.count < other.count; }));
}

TEST_F(Counting, CoversACommitLeftPending) {
  config().finish_timeout = 1ms;
  Trap& stuck = refuse_commits(ledger());
  EXPECT_EQ(run_transfer(1).pending, Strings{"ledger"});
  EXPECT_EQ(manager().metrics().left_pending, 1U);
  stuck.release();
  EXPECT_TRUE(eventually([&] { return manager().metrics().recovered_branches == 1; }));
}

}  // namespace
}  // namespace xatm::test
