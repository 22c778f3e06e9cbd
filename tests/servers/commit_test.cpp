// Transactions in which nothing goes wrong.

#include <fmt/format.h>

#include <fstream>
#include <iterator>
#include <sstream>

#include "fixture.hpp"
#include "support/job.hpp"

namespace xatm::test {
namespace {

using Commit = ManagerTest;

TEST_F(Commit, IsVisibleToNewSessionsAsSoonAsItReturns) {
  Transaction tx = begin_transfer(1);
  EXPECT_EQ(fate(1), Fate::absent);
  const std::string id = tx.id();
  const Receipt receipt = tx.commit();
  EXPECT_EQ(receipt.id, id);
  EXPECT_TRUE(id.starts_with("xatm1:" + config().name + ":")) << id;
  EXPECT_EQ(receipt.pending, Strings{});
  const std::string balance = "SELECT cents FROM account WHERE id = 1";
  EXPECT_EQ(orders().connect()->number(balance), opening_cents - 1);
  EXPECT_EQ(ledger().connect()->number(balance), opening_cents + 1);
  EXPECT_EQ(prepared(), Strings{});
}

TEST_F(Commit, ShowsTheSameIdOnBothServers) {
  const std::string id = leave_in_doubt(Stage::decided).at(0);
  ASSERT_EQ(prepared().size(), 2U);
  for (const std::string& branch : prepared()) {
    EXPECT_TRUE(branch.starts_with(id)) << branch;
  }
  manager();
}

TEST_F(Commit, NeverReusesAnIdAfterARestart) {
  const std::string first = run_transfer(1).id;
  EXPECT_NE(run_transfer(2).id, first);
  close_manager();
  EXPECT_NE(run_transfer(3).id, first);
}

TEST_F(Commit, WorksWithNoBranchAtAll) { EXPECT_EQ(manager().begin().commit().pending, Strings{}); }

TEST_F(Commit, SpansSeveralDatabasesOnEachServer) {
  add_resource("stock", Server::mysql);
  add_resource("audit", Server::postgres);
  int number = 0;
  for (const Strings& resources : {Strings{"orders", "stock"},
                                   {"ledger", "audit"},
                                   {"audit", "orders", "ledger"},
                                   {"orders", "ledger", "stock", "audit"}}) {
    run_transfer(++number, resources);
    EXPECT_EQ(fate(number, resources), Fate::committed);
    begin_transfer(++number, resources).rollback();
    EXPECT_EQ(fate(number, resources), Fate::absent);
  }
}

TEST_F(Commit, SendsBothPreparesBeforeReadingEitherReply) {
  Transaction tx = begin_transfer(1);
  std::vector<Trap*> sent;
  for (const Server server : {Server::mysql, Server::postgres}) {
    sent.push_back(&database(server).proxy().hold(messages_to(server).prepare));
  }
  const std::jthread committer{[&] { tx.commit(); }};
  EXPECT_TRUE(sent[0]->wait_for_hits() && sent[1]->wait_for_hits());
  sent[0]->release();
  sent[1]->release();
}

// The kernel lists a listening TCP socket with state 0A, and its inode in the tenth column.
bool listens(const std::filesystem::path& process, const std::string& socket) {
  std::ifstream table{process / "net/tcp"};
  for (std::string line; std::getline(table, line);) {
    std::istringstream stream{line};
    const Strings fields{std::istream_iterator<std::string>{stream}, {}};
    if (fields.at(3) == "0A" && socket == "socket:[" + fields.at(9) + "]") {
      return true;
    }
  }
  return false;
}

TEST_F(Commit, NeedsNoHelperOrListenerAndReusesConnections) {
  Job job{config_file()};
  job.open();
  for (int number = 1; number <= 1000; ++number) {
    job.transfer(number);
    ASSERT_TRUE(number % 100 != 0 || job.sync());
  }
  const std::filesystem::path process = fmt::format("/proc/{}", job.pid());
  for (const auto& file : std::filesystem::directory_iterator{process / "fd"}) {
    std::error_code closed_meanwhile;
    EXPECT_FALSE(listens(process, std::filesystem::read_symlink(file, closed_meanwhile)));
  }
  for (const auto& thread : std::filesystem::directory_iterator{process / "task"}) {
    pid_t child = 0;
    EXPECT_FALSE(std::ifstream{thread.path() / "children"} >> child) << child;
  }
  for (Database* each : {&orders(), &ledger()}) {
    EXPECT_EQ(each->sql().number("SELECT COUNT(*) FROM journal"), 1000);
    EXPECT_LE(each->proxy().connections(), 4);
  }
  EXPECT_EQ(job.finish().err, "");
}

using Rollback = ManagerTest;

TEST_F(Rollback, HappensByHandOnDestructionAndOnAssignment) {
  Transaction tx = begin_transfer(1);
  tx.rollback();
  tx.rollback();
  begin_transfer(1);
  tx = begin_transfer(1);
  tx = manager().begin();
  EXPECT_EQ(fate(1), Fate::absent);
  expect_transfer_commits(1);
}

TEST_F(Rollback, LetsTheCallersOwnExceptionThrough) {
  struct Refusal {};
  int attempts = 0;
  const auto work = [&](Transaction& tx) {
    ++attempts;
    transfer(tx, 1);
    throw Refusal{};
  };
  EXPECT_THROW(manager().run(work), Refusal);
  EXPECT_EQ(attempts, 1);
  EXPECT_EQ(fate(1), Fate::absent);
}

using Misuse = ManagerTest;

TEST_F(Misuse, OfAFinishedTransactionChangesNothing) {
  Transaction tx = begin_transfer(1);
  const Branch& branch = tx.on("orders");
  tx.commit();
  EXPECT_EQ(error_from([&] { tx.commit(); }).code(), Errc::usage);
  EXPECT_EQ(error_from([&] { tx.rollback(); }).code(), Errc::usage);
  EXPECT_EQ(error_from([&] { tx.on("ledger"); }).code(), Errc::usage);
  EXPECT_EQ(error_from([&] { branch.exec(add_cents(1, 5)); }).code(), Errc::usage);
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Misuse, OfAResourceNameListsTheRealOnes) {
  const Error error = error_from([&] { run_transfer(1, {"orders", "legder"}); });
  EXPECT_EQ(error.code(), Errc::usage);
  EXPECT_TRUE(contains(error.what(), "legder"));
  EXPECT_TRUE(contains(error.what(), "ledger"));
  EXPECT_EQ(fate(1), Fate::absent);
  EXPECT_EQ(error_from([&] { (void)manager().begin({.read_only = {"legder"}}); }).code(),
            Errc::usage);
}

TEST_F(Misuse, OfALabelBeyondItsLimitIsRefused) {
  const auto work = [](Transaction& tx) { transfer(tx, 1); };
  EXPECT_EQ(error_from([&] { manager().run({.label = std::string(4097, 'x')}, work); }).code(),
            Errc::limit);
  EXPECT_EQ(fate(1), Fate::absent);
  manager().run({.label = std::string(4096, 'x')}, work);
  EXPECT_EQ(fate(1), Fate::committed);
}

using Paths = ServerTest;

TEST_P(Paths, ALoneWriterCommitsInOnePhase) {
  manager();
  const Trap& prepares = db().proxy().watch(messages().prepare);
  run_transfer(1, {resource()});
  EXPECT_EQ(fate(1, {resource()}), Fate::committed);
  EXPECT_EQ(prepares.hits(), 0);
  run_transfer(2);
  EXPECT_EQ(prepares.hits(), 1);
}

TEST_P(Paths, ADeclaredReaderIsNeverPreparedAndLeavesTheWriterOnePhase) {
  manager();
  const Trap& mysql_prepares = orders().proxy().watch(messages_to(Server::mysql).prepare);
  const Trap& postgres_prepares = ledger().proxy().watch(messages_to(Server::postgres).prepare);
  manager().run({.read_only = {resource()}}, [](Transaction& tx) {
    EXPECT_EQ(tx.on(resource()).query("SELECT id FROM account").size(), std::size_t{account_count});
    transfer(tx, 1, {other_resource()});
  });
  EXPECT_EQ(fate(1, {other_resource()}), Fate::committed);
  EXPECT_EQ(mysql_prepares.hits() + postgres_prepares.hits(), 0);
}

TEST_P(Paths, ADeclaredReaderCannotWriteButItsConnectionLaterCan) {
  const auto error = error_from<RolledBack>([&] {
    manager().run({.read_only = {resource()}}, [](Transaction& tx) { transfer(tx, 1); });
  });
  EXPECT_EQ(error.server_code(), pick("1792", "25006"));
  EXPECT_EQ(fate(1), Fate::absent);
  expect_transfer_commits(1);
}

TEST_P(Paths, AnUndeclaredReaderCommitsWithTheWriter) {
  const Receipt receipt = manager().run([](Transaction& tx) {
    tx.on(resource()).query("SELECT id FROM account");
    transfer(tx, 1, {other_resource()});
  });
  EXPECT_EQ(receipt.pending, Strings{});
  EXPECT_EQ(fate(1, {other_resource()}), Fate::committed);
}

TEST_P(Paths, IsolationIsAsAskedAndDoesNotOutliveItsTransaction) {
  int number = 0;
  const auto sees_later_commits = [&](Isolation isolation) {
    Transaction tx = manager().begin({.isolation = isolation});
    const auto rows = [&] { return tx.on(resource()).query("SELECT number FROM journal").size(); };
    const std::size_t before = rows();
    db().sql().run(add_to_journal(++number));
    return rows() > before;
  };
  for (const Isolation isolation : {Isolation::read_committed, Isolation::repeatable_read}) {
    EXPECT_EQ(sees_later_commits(isolation), isolation == Isolation::read_committed);
    EXPECT_EQ(sees_later_commits(Isolation::server_default), server() == Server::postgres);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Paths, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
