// What `xatm check` calls a problem, a job refuses before it changes anything. The mix-ups of logs
// and databases are in tests/operator/trust_test.cpp.

#include <linux/magic.h>

#include <fstream>
#include <sstream>

#include "fixture.hpp"

namespace xatm::test {
namespace {

namespace fs = std::filesystem;

class Preflight : public ManagerTest {
 protected:
  Preflight() { config().log = directory() / "log"; }

  /// Has strace tamper with a system call that is made on the log's directory or its parent.
  void tamper(const std::string& calls, const std::string& how) {
    wrapper_ = {"strace",
                "--follow-forks",
                "--output=/dev/null",
                "--env=ASAN_OPTIONS=detect_leaks=0",  // which cannot work under ptrace
                "--trace-path=" + directory().string(),
                "--trace-path=" + config().log.string(),
                fmt::format("--inject={}:{}", calls, how)};
  }

  void pretend_file_system(std::uint32_t type) {
    tamper("statfs", fmt::format("poke_exit=@arg2={:08x}", __builtin_bswap32(type)));
  }

  Finished run(const Arguments& arguments) {
    return run_command(joined(wrapper_, command(arguments)));
  }

  /// The log's bytes, and how many of xatm's tables each database has.
  std::string stored() {
    std::ostringstream all;
    all << fs::exists(config().log);
    for (Database* database : {&orders(), &ledger()}) {
      all << database->sql().text(fmt::format(
          "SELECT COUNT(*) FROM information_schema.tables WHERE table_name LIKE 'xatm%' AND "
          "'{}' IN (table_schema, table_catalog)",
          database->name()));
    }
    all << std::ifstream{config().log / "data.mdb", std::ios::binary}.rdbuf();
    return all.str();
  }

  void expect_refusal(std::string_view words, int status = 2) {
    const std::string before = stored();
    const Finished checked = run({"check"});
    EXPECT_TRUE(exited(checked, status, words));
    EXPECT_TRUE(contains(checked.out, "PROBLEM"));
    EXPECT_TRUE(exited(run({"exec", "--on", "ledger", add_to_journal(9)}), status, words));
    EXPECT_FALSE(ledger().has_transfer(9));
    EXPECT_TRUE(stored() == before) << "the log or xatm's tables changed";
  }

  void revoke_on_anchor(const std::string& right) {
    ledger().sql().run(fmt::format("REVOKE {} ON xatm_anchor FROM {}", right, ledger().name()));
  }

 private:
  Arguments wrapper_;
};

TEST_F(Preflight, RefusesAFirstRunOnANetworkFileSystem) {
  pretend_file_system(NFS_SUPER_MAGIC);
  expect_refusal("NFS");
  pretend_file_system(SMB2_SUPER_MAGIC);
  expect_refusal("SMB");
}

TEST_F(Preflight, RefusesRecoveryOnNfsUntilTheLogIsMovedAndAdopted) {
  leave_in_doubt(Stage::decided);
  pretend_file_system(NFS_SUPER_MAGIC);
  expect_refusal("NFS");
  EXPECT_TRUE(exited(run({"recover"}), 2, "NFS"));
  EXPECT_EQ(prepared().size(), 2U);

  fs::copy(config().log, directory() / "local", fs::copy_options::recursive);
  config().log = directory() / "local";
  EXPECT_TRUE(exited(xatm({"adopt", "--reason", "off NFS", "--yes"}), 0));
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Preflight, RefusesALogThatIsInUseInAnotherPidNamespace) {
  Arguments line = command({"exec", "--on", "ledger", add_to_journal(1)});
  line.insert(line.begin(), {"unshare", "--map-root-user", "--pid", "--fork"});
  {
    const Manager job{config()};
    EXPECT_TRUE(exited(run_command(line), 2, "pid namespace"));
  }
  EXPECT_TRUE(exited(run_command(line), 0));
  EXPECT_TRUE(ledger().has_transfer(1));
}

TEST_F(Preflight, OnlyWarnsOfMemoryAndAContainersLayer) {
  int number = 0;
  for (const std::uint32_t type : {TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC}) {
    pretend_file_system(type);
    EXPECT_TRUE(exited(run({"check"}), 0, "outlives a restart"));
    EXPECT_TRUE(exited(run({"exec", "--on", "ledger", add_to_journal(++number)}), 0));
  }
}

TEST_F(Preflight, RefusesADirectoryThatCannotBeWritten) {
  tamper("?access,faccessat", "error=EROFS");
  expect_refusal("Read-only");
}

TEST_F(Preflight, MakesNoTableUnlessEveryResourceCanMakeItsOwn) {
  orders().sql().run(fmt::format("REVOKE CREATE ON {0}.* FROM {0}", orders().name()));
  expect_refusal("xatm_anchor");
}

TEST_F(Preflight, RefusesAnAnchorThatCannotBeUpdated) {
  first_run();
  revoke_on_anchor("UPDATE");
  expect_refusal("xatm_anchor");
}

TEST_F(Preflight, RefusesAnAnchorTableWithoutInsertButLetsRecoveryWork) {
  leave_in_doubt(Stage::decided);
  revoke_on_anchor("INSERT");
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_EQ(fate(1), Fate::committed);
  expect_refusal("xatm_anchor");
}

TEST_F(Preflight, RefusesACommitPointThatCannotKeepTheLog) {
  host_log_on(Server::postgres);
  first_run();
  ledger().sql().run("REVOKE DELETE ON xatm_log FROM " + ledger().name());
  expect_refusal("xatm_log");
}

TEST_F(Preflight, RefusesAServerThatWouldLoseABranch) {
  orders().sql().run("SET GLOBAL innodb_flush_log_at_trx_commit = 2");
  expect_refusal("innodb_flush_log_at_trx_commit");
  orders().sql().run("SET GLOBAL innodb_flush_log_at_trx_commit = 1");
}

// A start reads only what recovery needs, so that it does not slow down as keys pile up.
TEST_F(Preflight, RefusesWorkUnderAOnceKeyWhoseRecordIsDamaged) {
  const auto pay = [this] {
    return manager().run({.once = "rent/december"}, [](Transaction& tx) { transfer(tx, 1); });
  };
  pay();
  close_manager();
  const std::string bytes = stored().substr(3);
  std::fstream file{config().log / "data.mdb", std::ios::binary | std::ios::in | std::ios::out};
  for (std::size_t at = 0; (at = bytes.find("rent/december", at)) != std::string::npos; ++at) {
    file.seekp(static_cast<std::streamoff>(at)).put('R');
  }
  file.close();
  EXPECT_TRUE(exited(xatm({"check"}), 4, "checksum"));
  EXPECT_EQ(error_from(pay).code(), Errc::wrong_log);
}

}  // namespace
}  // namespace xatm::test
