// PgBouncer, in each of its modes.

#include <unistd.h>

#include "sql/fixture.hpp"

namespace xatm::test {
namespace {

class Pooler : public SqlTest {
 protected:
  void start(const std::string& mode, const std::string& more = {}) {
    // It listens on a socket in a directory of the test's own, which its user must be able to
    // write.
    using std::filesystem::perms;
    const auto run = directory() / "pooler";
    std::filesystem::create_directory(run);
    std::filesystem::permissions(directory(), perms::others_exec,
                                 std::filesystem::perm_options::add);
    std::filesystem::permissions(run, perms::all);
    const auto users =
        write_file("pooler/users", fmt::format("\"{}\" \"{}\"\n", ledger().name(), password));
    const auto file = write_file(
        "pooler/ini",
        fmt::format("[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_port = 6432\n"
                    "unix_socket_dir = {}\nauth_type = plain\nauth_file = {}\npool_mode = {}\n{}\n",
                    port_of(Server::postgres), run.string(), users.string(), mode, more));
    Arguments command{"/usr/sbin/pgbouncer", "--quiet", file};
    if (::geteuid() == 0) {
      command.insert(command.begin() + 1, "--user=nobody");
    }
    pooler_.emplace(command);
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists(run / ".s.PGSQL.6432"); }));
    url_ = fmt::format("postgresql://{0}:{1}@/{0}?host={2}&port=6432", ledger().name(), password,
                       run.string());
    settings(Server::postgres).url = url_;
  }

  void TearDown() override { close_manager(); }

  std::string ask_as_another_application(const std::string& sql) {
    return run_checked({"psql", "--no-psqlrc", "-At", url_, "-c", sql}).out;
  }

 private:
  std::optional<Child> pooler_;
  std::string url_;
};

TEST_F(Pooler, InSessionModeWorksAndRecovers) {
  host_log_on(Server::postgres);
  start("session");
  EXPECT_TRUE(exited(xatm({"check"}), 0));
  first_run();
  leave_in_doubt(Stage::decided);
  for (const int number : {2, 3}) {
    EXPECT_TRUE(exited(xatm({"exec", "--on", "orders", add_to_journal(number), "--on", "ledger",
                             add_to_journal(number)}),
                       0));
  }
  expect_transfer_commits(4);
  EXPECT_EQ(ledger().sql().column("SELECT number FROM journal ORDER BY 1"),
            (Strings{"1", "2", "3", "4"}));
}

class SharingPooler : public Pooler,
                      public testing::WithParamInterface<std::array<const char*, 3>> {};

TEST_P(SharingPooler, IsRefusedByNameAndLeftAsItWas) {
  host_log_on(Server::postgres);
  start(GetParam()[1], GetParam()[2]);
  const std::string question =
      "SELECT count(*) FROM pg_settings WHERE source = 'session' AND name NOT IN "
      "('application_name', 'client_encoding')";
  EXPECT_TRUE(exited(xatm({"check"}), 2, "pool_mode = session"));
  EXPECT_TRUE(
      exited(xatm({"exec", "--on", "ledger", add_to_journal(1)}), 2, "pool_mode = session"));
  EXPECT_EQ(ask_as_another_application(question), "0\n");
  EXPECT_FALSE(ledger().has_transfer(1));
}

INSTANTIATE_TEST_SUITE_P(In, SharingPooler,
                         testing::Values(std::array{"TransactionMode", "transaction", ""},
                                         std::array{"StatementMode", "statement", ""},
                                         std::array{"RoundRobin", "transaction",
                                                    "server_round_robin = 1\nmin_pool_size = 2"}),
                         [](const auto& test) { return test.param[0]; });

}  // namespace
}  // namespace xatm::test
