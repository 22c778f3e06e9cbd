// Servers that forget a lock, or end it early. XATM_LOCK_SOAK=1 asks for the full counts.

#include "lock/fixture.hpp"

namespace xatm::test {
namespace {

int rounds_of(int full) { return std::getenv("XATM_LOCK_SOAK") != nullptr ? full : 1; }

class ForgetfulServers : public LockFixture {
 protected:
  using LockFixture::LockFixture;

  /// The holder has a long TTL and is cut off, so it trusts its lock for as long as any can.
  void expect_one_holder_through(const std::function<void()>& incident,
                                 const std::string& rivals_url = {}) {
    const std::string name = fmt::format("{}/{}", key, ++incidents_);
    std::ranges::for_each(proxies, &Proxy::reconnect);
    lock::Client holder{{proxied_, 60s}};
    const lock::Lock first = holder.acquire(name, patience);
    EXPECT_GT(first.token(), last_token_);
    std::ranges::for_each(proxies, &Proxy::disconnect);
    incident();
    const Clock::time_point over = Clock::now();

    lock::Client rival{{rivals_url.empty() ? url : rivals_url, short_ttl}};
    const lock::Lock second = rival.acquire(name, patience);
    EXPECT_FALSE(first.held());
    EXPECT_GT(second.token(), first.token());
    last_token_ = second.token();
    fmt::print("granted {} ms after the incident\n", (Clock::now() - over) / 1ms);
  }

 private:
  const std::string proxied_ = proxied_url();
  int incidents_ = 0;
  std::int64_t last_token_ = 0;
};

class OneHolderOnRedis : public OnKind<redis_kind, ForgetfulServers> {
 protected:
  LockServerControl server{Server::redis1};
};

TEST_F(OneHolderOnRedis, ThroughEmptyRestarts) {
  for (int round = 0; round < rounds_of(20); ++round) {
    expect_one_holder_through([&] { server.crash_and_start(); });
  }
  // Once it has been up for 11 s, the first lock in a database need not wait.
  std::this_thread::sleep_for(1s);
  EXPECT_TRUE(client(short_ttl, url + "/9").try_acquire(key));
}

TEST_F(OneHolderOnRedis, ThroughARestartFromAnOlderSnapshot) {
  const Arguments with_snapshot{"--dbfilename", key};
  server.start(with_snapshot);
  declare_unused(Server::redis1);
  client().acquire(key, patience).release();
  administer(Server::redis1, {"SAVE"});
  expect_one_holder_through([&] {
    server.kill();
    server.start(with_snapshot);
    EXPECT_EQ(administer(Server::redis1, {"EXISTS", "xatm:lock-server"}), "1\n");
  });
}

TEST_F(OneHolderOnRedis, ThroughAFlush) {
  expect_one_holder_through([&] {
    administer(Server::redis1, {"FLUSHALL"});
    EXPECT_FALSE(client().try_acquire(key));
    EXPECT_TRUE(exited(Child{locked("true", {"--wait", "0s"})}.finish(), 1, "emptied"));
  });
}

TEST_F(OneHolderOnRedis, ThroughThePromotionOfAReplicaThatLags) {
  const UnusedAfterwards replica{Server::redis2};
  Proxy link{Server::redis1};
  administer(Server::redis1, {"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
  administer(Server::redis2,
             {"CONFIG", "SET", "masterauth", sandbox_variable("XATM_ADMIN_PASSWORD")});
  administer(Server::redis2, {"REPLICAOF", "127.0.0.1", std::to_string(link.port())});
  EXPECT_TRUE(
      eventually([] { return contains(administer(Server::redis2, {"ROLE"}), "connected"); }));
  declare_unused(Server::redis1);
  link.disconnect();
  expect_one_holder_through(
      [&] {
        administer(Server::redis2, {"REPLICAOF", "NO", "ONE"});
        server.kill();
      },
      sandbox_variable("XATM_REDIS2_URL"));
}

using OneHolderOnRedlock = OnKind<redlock_kind, ForgetfulServers>;

// The lock is taken while one server is down, and then another forgets it. Every three rounds
// restart each server twice.
TEST_F(OneHolderOnRedlock, ThroughRestartsOfAServerThatTheMajorityNeeded) {
  std::array<LockServerControl, 3> servers{LockServerControl{Server::redis1},
                                           LockServerControl{Server::redis2},
                                           LockServerControl{Server::redis3}};
  for (int round = 0; round < rounds_of(30); ++round) {
    ServerControl& absent = servers.at(static_cast<std::size_t>(round) % servers.size());
    ServerControl& forgetful = servers.at(static_cast<std::size_t>(round + 1) % servers.size());
    absent.kill();
    expect_one_holder_through([&] {
      absent.start();
      forgetful.crash_and_start();
    });
  }
}

class OneHolderOnEtcd : public OnKind<etcd_kind> {
 protected:
  /// Holds up every flush of a member until the child is killed.
  static Arguments stall_of(Server member) {
    std::string pid;
    std::getline(std::ifstream{fmt::format("{}/{}/process", sandbox_variable("XATM_SANDBOX"),
                                           to_string(member))},
                 pid, ':');
    return {"strace",
            "-f",
            "--output=/dev/null",
            "--attach=" + pid,
            "--trace=fdatasync",
            "--inject=fdatasync:delay_enter=60000000"};
  }
};

// A leader that comes back from a stall revokes the leases that it believes to have run out.
TEST_F(OneHolderOnEtcd, ThroughStallsOfTheLeadersDisk) {
  const std::chrono::seconds stall = rounds_of(2) == 1 ? 8s : 15s;
  for (int round = 0; round < rounds_of(5); ++round) {
    const std::size_t earlier = lines().size();
    Child holder{locked("echo $$ >>$0; exec sleep 60", {"--ttl", "6s"})};
    ASSERT_TRUE(has_lines(earlier + 1));
    const std::string command = lines().back();
    auto overlap = std::async(std::launch::async, [&] {
      lock::Client rival{{url, 60s}};
      const lock::Lock second = rival.acquire(key, 2 * patience);
      return !process_is_gone(command);
    });

    const Server leader = etcd_leader();
    Child staller{stall_of(leader)};
    std::this_thread::sleep_for(stall);
    EXPECT_TRUE(staller.running()) << staller.finish();
    staller.kill();
    std::this_thread::sleep_for(2s);
    EXPECT_NE(etcd_leader(), leader) << "the stall had no effect";
    fmt::print("the holder {} its lock\n", holder.running() ? "kept" : "gave up");
    if (holder.running()) {
      ::kill(holder.pid(), SIGTERM);
    }
    EXPECT_FALSE(overlap.get());
  }
}

}  // namespace
}  // namespace xatm::test
