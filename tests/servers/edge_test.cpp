// Rare orders of events, each of which could otherwise misreport or strand work.

#include <filesystem>
#include <xatm/mysql.hpp>
#include <xatm/postgres.hpp>

#include "fixture.hpp"

namespace xatm::test {
namespace {

namespace fs = std::filesystem;

using Edge = ManagerTest;

TEST_F(Edge, AnOlderLogIsNotWrittenWhileNoDatabaseCanVouchForIt) {
  first_run();
  const fs::path file = config().log / "data.mdb";
  const auto overwrite = fs::copy_options::overwrite_existing;
  fs::copy_file(file, directory() / "older");
  leave_in_doubt(Stage::orders_committed);
  fs::copy_file(file, directory() / "current");
  fs::copy_file(directory() / "older", file, overwrite);

  orders().proxy().disconnect();
  ledger().proxy().disconnect();
  for (int start = 0; start < 4; ++start) {
    EXPECT_EQ(error_from([&] { manager(); }).code(), Errc::unreachable);
  }
  orders().proxy().reconnect();
  ledger().proxy().reconnect();
  EXPECT_TRUE(exited(xatm({"recover"}), 4, "older log"));

  fs::copy_file(directory() / "current", file, overwrite);
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Edge, ACommitOnALoanIsMixedEvenIfTheConnectionThenDies) {
  const auto error = error_from<Mixed>([&] {
    manager().run([&](Transaction& tx) {
      with_postgres(tx.on("ledger"), [&](pqxx::transaction_base& work) {
        work.exec(add_to_journal(1) + "; CLOSE ALL; COMMIT");
        ledger().kill_sessions();
      });
    });
  });
  EXPECT_EQ(error.code(), Errc::escaped);
  EXPECT_TRUE(ledger().has_transfer(1));
}

TEST_F(Edge, ATransactionCannotEndWhileItsConnectionIsLent) {
  Transaction tx = begin_transfer(1);
  with_mysql(tx.on("orders"), [&](MYSQL*) {
    EXPECT_EQ(error_from([&] { tx.commit(); }).code(), Errc::usage);
    EXPECT_EQ(error_from([&] { tx.rollback(); }).code(), Errc::usage);
  });
  EXPECT_THROW(tx.commit(), RolledBack);
  EXPECT_EQ(fate(1), Fate::absent);
}

TEST_F(Edge, AResourceThatTurnsReadOnlyDoesNotHoldUpAnother) {
  expect_transfer_commits(1);
  ledger().proxy().cut("COMMIT PREPARED", Moment::before, [this] {
    orders().sql().run("SET GLOBAL read_only = ON");
    orders().kill_sessions();
  });
  Transaction tx = manager().begin();
  tx.on("ledger").exec(add_to_journal(2));
  tx.on("orders").exec(add_to_journal(2));
  tx.commit();
  EXPECT_TRUE(eventually([this] { return ledger().has_transfer(2); }));
  orders().sql().run("SET GLOBAL read_only = OFF");
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(fate(2), Fate::committed);
}

}  // namespace
}  // namespace xatm::test
