#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <boost/json/parse.hpp>
#include <filesystem>
#include <fstream>
#include <future>
#include <list>
#include <xatm/lock/lock.hpp>

#include "lock/control.hpp"
#include "support/checks.hpp"
#include "support/rig.hpp"

namespace xatm::test {

using Clock = std::chrono::steady_clock;

/// The shortest that the sandbox's etcd cluster grants.
inline constexpr std::chrono::milliseconds short_ttl = 1s;

struct Kind {
  const char* name;
  const char* variable;
  std::vector<Server> servers;
};

inline const Kind etcd_kind{"etcd", "XATM_ETCD_URL", {Server::etcd1, Server::etcd2, Server::etcd3}};
inline const Kind redis_kind{"redis", "XATM_REDIS1_URL", {Server::redis1}};
inline const Kind redlock_kind{
    "redlock", "XATM_REDLOCK_URL", {Server::redis1, Server::redis2, Server::redis3}};

/// Runs the server's own client, and returns what it printed.
inline std::string administer(Server server, const Arguments& arguments) {
  return run_checked(joined({XATM_SANDBOX_SCRIPT, "client", to_string(server)}, arguments)).out;
}

inline Server etcd_leader() {
  std::optional<Server> found;
  EXPECT_TRUE(eventually([&] {
    for (const Server member : etcd_kind.servers) {
      found = contains(administer(member, {"endpoint", "status"}), "B, true") ? member : found;
    }
    return found.has_value();
  }));
  return found.value();
}

/// A zombie that nobody reaps counts as gone.
inline bool process_is_gone(const std::string& pid) {
  std::string stat;
  std::getline(std::ifstream{"/proc/" + pid + "/stat"}, stat);
  return stat.empty() || contains(stat, ") Z ");
}

/// Runs `xatm`, and fails the test if it shows the servers' password.
inline Finished run_xatm(const Arguments& arguments) {
  Finished finished = run_command(joined({XATM_COMMAND}, arguments));
  EXPECT_FALSE(contains(finished.out + finished.err, sandbox_variable("XATM_ADMIN_PASSWORD")));
  return finished;
}

/// Receives what on_lost is told.
class LossReport {
 public:
  [[nodiscard]] lock::Options options(std::chrono::milliseconds max_hold = 1h) {
    return {max_hold, [this](lock::Loss loss) { promise_.set_value(loss); }};
  }
  [[nodiscard]] std::optional<lock::Loss> within(std::chrono::milliseconds time = patience) const {
    return future_.wait_for(time) == std::future_status::ready ? std::optional{future_.get()}
                                                               : std::nullopt;
  }

 private:
  std::promise<lock::Loss> promise_;
  std::shared_future<lock::Loss> future_ = promise_.get_future();
};

/// A key and a scratch file of the test's own, on one kind of server.
class LockFixture : public testing::Test {
 public:
  ~LockFixture() override { std::filesystem::remove(file); }

 protected:
  explicit LockFixture(Kind which) : kind{std::move(which)} {}

  lock::Client& client(std::chrono::milliseconds ttl = short_ttl, const std::string& through = {}) {
    return clients_.emplace_back(lock::Config{through.empty() ? url : through, ttl});
  }

  /// The same servers, each behind one of `proxies`.
  std::string proxied_url() {
    std::string proxied = url;
    for (const Server server : kind.servers) {
      const std::string direct = fmt::format("127.0.0.1:{}", port_of(server));
      proxied.replace(proxied.find(direct), direct.size(),
                      fmt::format("127.0.0.1:{}", proxies.emplace_back(server).port()));
    }
    return proxied;
  }

  /// `xatm lock`, with a script for sh in which $0 is the scratch file.
  [[nodiscard]] Arguments locked(const std::string& script,
                                 const Arguments& flags = {"--ttl", "1s"}) const {
    return joined(joined({XATM_COMMAND, "lock", "--server", url}, flags),
                  {key, "--", "sh", "-c", script, file});
  }

  [[nodiscard]] Strings lines() const {
    Strings all;
    std::ifstream stream{file};
    for (std::string line; std::getline(stream, line);) {
      all.push_back(line);
    }
    return all;
  }
  [[nodiscard]] bool has_lines(std::size_t count) const {
    return eventually([&] { return lines().size() >= count; });
  }

  /// The file must alternate "in TOKEN" and "out TOKEN", with rising tokens.
  void expect_turns(std::size_t count) const {
    const Strings all = lines();
    ASSERT_EQ(all.size(), 2 * count);
    std::int64_t last = 0;
    for (std::size_t at = 0; at < all.size(); at += 2) {
      ASSERT_TRUE(all[at].starts_with("in ")) << "line " << at;
      const std::string token = all[at].substr(3);
      ASSERT_EQ(all[at + 1], "out " + token) << "line " << at;
      EXPECT_LT(std::exchange(last, std::stoll(token)), std::stoll(token));
    }
  }

  /// What `xatm locks --json` says of a key; null if it is not held.
  [[nodiscard]] boost::json::value listing(const std::string& wanted) const {
    const Finished listed = run_xatm({"locks", "--server", url, "--json"});
    const boost::json::value all = boost::json::parse(listed.out);
    for (const auto& lock : all.at("locks").as_array()) {
      if (lock.at("key").as_string() == wanted) {
        return lock;
      }
    }
    return nullptr;
  }
  [[nodiscard]] bool gets_waiters(std::int64_t count) const {
    return eventually([&] { return listing(key).at("waiters").as_int64() == count; });
  }

  const Kind kind;
  const std::string url = sandbox_variable(kind.variable);
  const std::string key =
      fmt::format("test-{}-{}", ::getpid(), Clock::now().time_since_epoch().count());
  const std::filesystem::path file = std::filesystem::temp_directory_path() / ("xatm-" + key);
  std::list<Proxy> proxies;

 private:
  std::list<lock::Client> clients_;
};

template <const Kind& which, class Fixture = LockFixture>
class OnKind : public Fixture {
 protected:
  OnKind() : Fixture{which} {}
};

/// For behaviour that is the same on all three.
class AnyLock : public LockFixture, public testing::WithParamInterface<Kind> {
 protected:
  AnyLock() : LockFixture{GetParam()} {}
};

inline const auto every_kind = testing::Values(etcd_kind, redis_kind, redlock_kind);

}  // namespace xatm::test
