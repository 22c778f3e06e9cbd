#include <atomic>

#include "lock/fixture.hpp"

namespace xatm::test {
namespace {

/// Threads that take turns at one key until it is destroyed, each with a client of its own.
class Crowd {
 public:
  Crowd(const lock::Config& config, const std::string& key) {
    for (int count = 0; count < 4; ++count) {
      threads_.emplace_back([this, config, key](const std::stop_token& stop) {
        lock::Client client{config};
        while (!stop.stop_requested()) {
          EXPECT_NO_THROW(take_turn(client.acquire(key, patience)));
        }
      });
    }
  }

  [[nodiscard]] bool goes_on() const {
    return eventually([this, goal = turns_ + 20] { return turns_ >= goal; });
  }

 private:
  void take_turn(const lock::Lock& lock) {
    EXPECT_EQ(++inside_, 1);
    EXPECT_LT(last_token_.exchange(lock.token()), lock.token());
    std::this_thread::sleep_for(5ms);
    ++turns_;
    --inside_;
  }

  std::atomic<int> inside_ = 0;
  std::atomic<int> turns_ = 0;
  std::atomic<std::int64_t> last_token_ = 0;
  std::list<std::jthread> threads_;
};

using EtcdLock = OnKind<etcd_kind>;

TEST_F(EtcdLock, KillingTheLeaderUnderLoadNeverGivesTwoHolders) {
  const lock::Lock bystander = client(10s).acquire(key + "-other", patience);
  const Crowd crowd{{url, 10s}, key};
  for (int kills = 0; kills < 3; ++kills) {
    ASSERT_TRUE(crowd.goes_on());
    ServerControl killed{etcd_leader()};
    killed.kill();
    ASSERT_TRUE(crowd.goes_on());
  }
  EXPECT_TRUE(bystander.held());
}

TEST_F(EtcdLock, TakesOneRequestWhileItsLeaseLives) {
  lock::Client& counted = client(1h, proxied_url());
  counted.acquire(key, 0s).release();
  const Trap& requests = proxies.front().watch("POST ");
  const lock::Lock held = counted.acquire(key, patience);
  EXPECT_EQ(requests.hits(), 1);
}

TEST_F(EtcdLock, WorksWithTlsAndAPasswordAcrossARestart) {
  lock::Client& secure = client(2s, sandbox_variable("XATM_ETCDS_URL"));
  lock::Lock first = secure.acquire(key, patience);
  auto waiter = std::async(std::launch::async, [&] { return secure.acquire(key, patience); });
  std::this_thread::sleep_for(2200ms);
  EXPECT_TRUE(first.held());
  first.release();
  const std::int64_t token = waiter.get().token();
  ServerControl{Server::etcds}.start();  // which forgets the login
  EXPECT_GT(secure.acquire(key, patience).token(), token);
}

TEST_F(EtcdLock, ARenewalThatComesLateDoesNotShortenIt) {
  const auto lease = [&] {
    const boost::json::value found = boost::json::parse(
        administer(Server::etcd2, {"get", "--prefix", "xatm/lock/" + key, "-w", "json"}));
    return found.at_pointer("/kvs/0/lease").as_int64();
  };
  const lock::Lock held = client(6s, proxied_url()).acquire(key, patience);
  const std::int64_t first = lease();
  Trap& late = proxies.front().hold("ignore_value");
  ASSERT_TRUE(late.wait_for_hits());
  ASSERT_TRUE(eventually([&] { return lease() > first + 1; }));
  late.release();
  std::this_thread::sleep_for(200ms);
  EXPECT_GT(lease(), first + 1);
  EXPECT_TRUE(held.held());
}

TEST_F(EtcdLock, AWaiterKeepsItsPlaceForLongerThanItsTtl) {
  lock::Lock first = client(10s).acquire(key, patience);
  const auto token_of = [&](lock::Client& waiter) {
    return std::async(std::launch::async,
                      [this, &waiter] { return waiter.acquire(key, patience).token(); });
  };
  auto earlier = token_of(client(2s));
  ASSERT_TRUE(gets_waiters(1));
  auto later = token_of(client(60s));
  std::this_thread::sleep_for(3s);
  first.release();
  EXPECT_LT(earlier.get(), later.get());
}

TEST_F(EtcdLock, WithAPasswordTakesOnlyACertificateWithoutACommonName) {
  const std::string sandbox = sandbox_variable("XATM_SANDBOX");
  run_checked({"sh", "-c",
               "openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 "
               "-noenc -subj /O=app -CA $0/ca.pem -CAkey $0/ca.key -keyout $0/app.key "
               "-out $0/app.pem",
               sandbox});
  ServerControl server{Server::etcds};
  server.start({"--client-cert-auth", "--trusted-ca-file=" + sandbox + "/ca.pem"});
  const auto lock_as = [&](const char* name) {
    return run_xatm({"lock", "--server",
                     fmt::format("{0}&cert={1}/{2}.pem&key={1}/{2}.key",
                                 sandbox_variable("XATM_ETCDS_URL"), sandbox, name),
                     key, "--", "echo", "ran"});
  };
  EXPECT_TRUE(exited(lock_as("server"), 2, "whose subject has no CN"));
  EXPECT_TRUE(exited(lock_as("app"), 0, "ran"));
}

using RedisLock = OnKind<redis_kind>;

TEST_F(RedisLock, TakesOneRequest) {
  lock::Client& counted = client(1h, proxied_url());
  counted.acquire(key, 0s).release();
  const Trap& requests = proxies.front().watch("");
  const lock::Lock held = counted.acquire(key, patience);
  EXPECT_EQ(requests.hits(), 1);
}

TEST_F(RedisLock, ARestartRevokesItAndTokensStillRise) {
  LossReport loss;
  const lock::Lock first = client(6s).acquire(key, 0s, loss.options());
  LockServerControl{Server::redis1}.kill();
  EXPECT_EQ(loss.within(), lock::Loss::revoked);
  EXPECT_GT(client(10s).acquire(key, 0s).token(), first.token());
}

TEST_F(RedisLock, NeedsOnlyTheDocumentedRights) {
  administer(Server::redis1,
             {"ACL", "SETUSER", "locker", "on", ">" + std::string{password}, "~xatm:lock*",
              "+@read", "+@write", "+eval", "+time", "+info", "+select"});
  const std::string limited =
      fmt::format("redis://locker:{}@127.0.0.1:{}/1", password, port_of(Server::redis1));
  lock::Client& locker = client(short_ttl, limited);
  const lock::Lock first = locker.acquire(key, patience, {.max_hold = 500ms});
  EXPECT_TRUE(exited(run_xatm({"locks", "--server", limited}), 0, key));
  EXPECT_GT(locker.acquire(key, patience).token(), first.token());
}

using Redlock = OnKind<redlock_kind>;

TEST_F(Redlock, GoesOnWithAnyOneServerDown) {
  const Crowd crowd{{url, 2s}, key};
  for (const Server server : kind.servers) {
    ASSERT_TRUE(crowd.goes_on());
    LockServerControl killed{server};
    killed.kill();
    ASSERT_TRUE(crowd.goes_on());
  }
}

TEST_F(Redlock, IsKeptThoughOneServerIsSilent) {
  lock::Client& holder = client(2s, proxied_url());
  proxies.front().set({.effect = Effect::hold, .nth = Fault::every});
  const lock::Lock held = holder.acquire(key, patience);
  std::this_thread::sleep_for(2500ms);
  EXPECT_TRUE(held.held());
}

TEST_F(Redlock, AFailedAttemptThatIsUndoneLateSparesTheNextOne) {
  const std::string name = "xatm:lock:" + key;
  administer(Server::redis2, {"HSET", name, "owner", "another"});
  administer(Server::redis3, {"HSET", name, "owner", "another"});
  lock::Client& holder = client(3s, proxied_url());
  Trap& undoing = proxies.front().hold("xatm:lock-bell:");
  auto taken = std::async(std::launch::async, [&] { return holder.acquire(key, patience); });
  ASSERT_TRUE(undoing.wait_for_hits());
  administer(Server::redis2, {"DEL", name});
  const lock::Lock held = taken.get();
  undoing.release();
  administer(Server::redis3, {"DEL", name});
  EXPECT_FALSE(client(10s).try_acquire(key));
}

TEST_F(Redlock, TokensRiseThoughTheServerThatIsAheadDropsOut) {
  administer(Server::redis1, {"SET", "xatm:lock-token", "4000000000000000"});
  const std::int64_t token = client(10s).acquire(key, 0s).token();
  EXPECT_EQ(token, 4'000'000'000'000'001);
  LockServerControl ahead{Server::redis1};
  ahead.kill();
  EXPECT_GT(client(10s).acquire(key, 0s).token(), token);
  administer(Server::redis2, {"DEL", "xatm:lock-token"});
  administer(Server::redis3, {"DEL", "xatm:lock-token"});
}

using WithoutQuorum = AnyLock;

TEST_P(WithoutQuorum, TheHolderIsToldAndNoCommandRuns) {
  LossReport loss;
  const lock::Lock held = client().acquire(key + "-other", patience, loss.options());
  LockServerControl first{kind.servers.front()};
  LockServerControl last{kind.servers.back()};
  first.kill();
  if (kind.servers.size() > 1) {
    last.kill();
  }
  EXPECT_TRUE(exited(Child{locked("echo ran >>$0")}.finish(), 1,
                     kind.servers.size() > 1 ? "no quorum" : "cannot connect"));
  EXPECT_EQ(lines(), Strings{});
  EXPECT_EQ(loss.within(0s), lock::Loss::unrenewed);
}

INSTANTIATE_TEST_SUITE_P(On, WithoutQuorum, every_kind, row_name);

}  // namespace
}  // namespace xatm::test
