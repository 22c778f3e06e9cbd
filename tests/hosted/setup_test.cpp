// What is refused before any work, and what `xatm check` says.

#include "fixture.hpp"

namespace xatm::test {
namespace {

class HostedSetUp : public Hosted {
 protected:
  Finished exec() { return xatm({"exec", "--on", other_resource(), add_to_journal(1)}); }
  void TearDown() override { EXPECT_FALSE(other().has_transfer(1)); }
};

TEST_P(HostedSetUp, RefusesAnUnknownResourceWithoutRepeatingIt) {
  config().log = "resource://" + db().url();
  EXPECT_TRUE(exited(exec(), 2, "one of: ledger, orders"));
  config().log = db().url();
  EXPECT_TRUE(exited(exec(), 2, "resource://NAME"));
}

TEST_P(HostedSetUp, RefusesACommitPointThatIsOutOfReach) {
  first_run();
  db().proxy().disconnect();
  EXPECT_TRUE(exited(exec(), 1, "cannot use the log"));
}

TEST_P(HostedSetUp, RefusesACommitPointThatIsReadOnly) {
  first_run();
  const std::string setting =
      server() == Server::mysql
          ? "SET GLOBAL read_only = "
          : "ALTER ROLE " + db().name() + " SET default_transaction_read_only = ";
  db().sql().run(setting + "on");
  const Finished refused = exec();
  db().sql().run(setting + "off");
  EXPECT_TRUE(exited(refused, server() == Server::mysql ? 4 : 2, "cannot use the log"));
}

TEST_P(HostedSetUp, NamesTheGrantsThatAreMissing) {
  first_run();
  db().sql().run(fmt::format(
      fmt::runtime(pick("REVOKE DELETE ON {0}.* FROM {0}", "REVOKE DELETE ON xatm_log FROM {0}")),
      db().name()));
  EXPECT_TRUE(exited(exec(), 2, "SELECT, INSERT, UPDATE and DELETE"));
  EXPECT_TRUE(exited(xatm({"check"}), 2, "CREATE TABLE IF NOT EXISTS xatm_log"));
}

TEST_P(HostedSetUp, RefusesAMachineThatLooksForTheLogElsewhere) {
  manager();
  host_log_on(other_server());
  EXPECT_TRUE(exited(exec(), 4, "correct `log`"));
  EXPECT_THROW(other().sql().run("SELECT * FROM xatm_log"), std::runtime_error);
  config().log = directory() / "log";
  EXPECT_TRUE(exited(exec(), 4, "correct `log`"));
  EXPECT_FALSE(exists(config().log));
}

TEST_P(HostedSetUp, CheckRehearsesTheLog) {
  EXPECT_TRUE(exited(xatm({"check"}), 0, "the account can keep it"));
}

INSTANTIATE_TEST_SUITE_P(On, HostedSetUp, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
