// Servers and accounts that allow only so many connections.

#include <fmt/format.h>

#include <future>

#include "servers/fixture.hpp"

namespace xatm::test {
namespace {

class ConnectionLimit : public ServerTest {
 public:
  void TearDown() override { limit_account(server() == Server::mysql ? 0 : -1); }

 protected:
  void limit_account(int most) {
    db().sql().run(fmt::format(fmt::runtime(pick("ALTER USER {} WITH MAX_USER_CONNECTIONS {}",
                                                 "ALTER ROLE {} CONNECTION LIMIT {}")),
                               db().name(), most));
  }

  void await_sessions(std::size_t count) {
    ASSERT_TRUE(eventually([&] { return db().sessions().size() == count; }));
  }

  Receipt transfer_once(int number) { return run_once(std::to_string(number), number); }

  /// Leaves that many connections idle in the pool of `name`.
  void fill_pool(const std::string& name, int count) {
    std::vector<Transaction> open;
    open.reserve(static_cast<std::size_t>(count));
    for (int number = 0; number < count; ++number) {
      open.emplace_back(manager().begin()).on(name).query("SELECT 1");
    }
  }

  void expect_named(std::string_view server_code) {
    config().connect_timeout = 1s;
    const Error error = error_from([&] { run_transfer(1); });
    EXPECT_EQ(error.code(), Errc::unreachable);
    EXPECT_EQ(error.server_code(), server_code);
    EXPECT_TRUE(contains(error.cause(), "allows no more connections"));
    EXPECT_TRUE(contains(error.remedy(), "pool_size"));
    EXPECT_TRUE(contains(error.remedy(), pick("max_user_connections", "CONNECTION LIMIT")));
  }
};

TEST_P(ConnectionLimit, EqualToThePoolsSizeStopsNeitherABurstNorWhatFollows) {
  constexpr int size = 8;
  host_log_on(server());
  config().pool_size = size;
  config().connect_timeout = patience;
  limit_account(size);
  manager();
  on_threads(size, [this](int worker) {
    for (int round = 0; round < 5; ++round) {
      transfer_once(round * size + worker);
    }
  });
  transfer_once(5 * size);
  for (int number = 0; number <= 5 * size; ++number) {
    EXPECT_EQ(fate(number), Fate::committed) << number;
  }
}

TEST_P(ConnectionLimit, ThatTheLogsIdleConnectionsFillLetsATransactionIn) {
  host_log_on(server());
  config().owner_timeout = 2 * patience;
  manager();
  Trap& trap = db().proxy().on_every("xatm_log", Effect::hold);
  std::vector<std::future<void>> readers;
  readers.reserve(4);
  for (int reader = 0; reader < 4; ++reader) {
    readers.push_back(
        std::async(std::launch::async, [this] { manager().begin({.once = "key"}).rollback(); }));
  }
  EXPECT_TRUE(trap.wait_for_hits(4));
  trap.release();
  readers.clear();
  limit_account(static_cast<int>(db().sessions().size()));
  expect_transfer_commits(1);
}

TEST_P(ConnectionLimit, ThatThePoolFillsLetsRecoveryIn) {
  config().recovery_interval = 50ms;
  config().connect_timeout = patience;
  manager();
  await_sessions(1);
  const std::string control = db().sessions().front();
  fill_pool(resource(), 4);
  limit_account(4);
  db().sql().run(
      fmt::format(fmt::runtime(pick("KILL {}", "SELECT pg_terminate_backend({})")), control));
  const Trap& scans = db().proxy().watch(messages().scan);
  EXPECT_TRUE(scans.wait_for_hits(3));
}

TEST_P(ConnectionLimit, OfOneIsSharedBetweenWorkAndRecovery) {
  first_run();
  await_sessions(0);
  limit_account(1);
  config().connect_timeout = 4s;
  expect_transfer_commits(1);
}

TEST_P(ConnectionLimit, OfTheAccountIsNamed) {
  first_run();
  await_sessions(0);
  limit_account(1);
  const Manager other{config()};
  expect_named(pick("1226", "53300"));
}

TEST_P(ConnectionLimit, OfTheServerIsNamedOverTlsAndInAListOfHosts) {
  first_run();
  ServerControl control{server()};
  control.start({"--max_connections=10"});
  std::vector<std::unique_ptr<Session>> crowd;
  try {
    while (crowd.size() < 20) {
      crowd.push_back(db().connect());
    }
  } catch (const std::runtime_error&) {
    // It is full, even for an administrator.
  }
  std::string& url = config().resources.at(resource()).url;
  url = db().direct_url();
  expect_named(pick("1040", "53300"));
  close_manager();
  url.insert(url.find('@') + 1, "127.0.0.1:" + std::to_string(db().proxy().port()) + ",");
  db().proxy().go_down();
  expect_named(pick("1040", "53300"));
  close_manager();
}

TEST_P(ConnectionLimit, OfTheServerThatAnotherResourcesPoolFillsLetsATransactionIn) {
  add_resource("archive", server());
  first_run();
  ServerControl control{server()};
  control.start({"--max_connections=12"});
  config().connect_timeout = 2s;
  EXPECT_EQ(error_from([&] { fill_pool("archive", 12); }).server_code(), pick("1040", "53300"));
  expect_transfer_commits(1);
  close_manager();
}

INSTANTIATE_TEST_SUITE_P(On, ConnectionLimit, both_servers, server_name);

class MysqlLimit : public ConnectionLimit {};

TEST_P(MysqlLimit, ForEveryAccountIsNamed) {
  first_run();
  ServerControl control{server()};
  control.start({"--max_user_connections=1"});
  const Manager other{config()};
  expect_named("1203");
}

INSTANTIATE_TEST_SUITE_P(On, MysqlLimit, testing::Values(Server::mysql), server_name);

}  // namespace
}  // namespace xatm::test
