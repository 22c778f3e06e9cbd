// Redis and etcd on another host, which `isolated` names sandbox.test and stranger.test.

#include <fmt/format.h>

#include <atomic>
#include <xatm/flex/messages.hpp>

#include "lock/control.hpp"
#include "servers/fixture.hpp"

namespace xatm::test {
namespace {

class RemoteServer : public ManagerTest {
 protected:
  /// Outside `isolated` this throws, before anything can connect.
  RemoteServer() { static_cast<void>(sandbox_variable("XATM_OTHER_HOST")); }

  /// `form` has {login}, {ca} and {host}, and a sandbox's variable for each port, as in {0}.
  static std::string url_from(const std::string& form, const std::string& host,
                              const Strings& ports) {
    const auto port = [&](std::size_t at) {
      return sandbox_variable(fmt::format("XATM_{}_PORT", ports[at % ports.size()]).c_str());
    };
    return fmt::format(fmt::runtime(form), port(0), port(1), port(2), fmt::arg("host", host),
                       fmt::arg("login", sandbox_variable("XATM_ADMIN_PASSWORD")),
                       fmt::arg("ca", sandbox_variable("XATM_TLS_CA")));
  }

  Finished lock_on(const std::string& url, const std::string& variable = "SSL_CERT_DIR=/no/such") {
    return run_command({"env", variable, command({}).front(), "lock", "--server", url, "--wait",
                        "0s", "key", "--", "echo", "ran"});
  }
};

struct LockUrl {
  const char* form;
  Strings ports;
};

TEST_F(RemoteServer, OfLocksIsRefusedInClearUnlessTheUrlSaysSo) {
  for (const auto& [form, ports] :
       std::vector<LockUrl>{{"redis://:{login}@{host}:{0}", {"REDIS1"}},
                            {"redlock://:{login}@127.0.0.1:{0},{host}:{1},127.0.0.1:{2}",
                             {"REDIS1", "REDIS2", "REDIS3"}},
                            {"etcd://{host}:{0},127.0.0.1:{1}", {"ETCD1", "ETCD2"}}}) {
    SCOPED_TRACE(form);
    const std::string url = url_from(form, "sandbox.test", ports);
    EXPECT_TRUE(exited(lock_on(url), 2, "?tls=off"));
    EXPECT_TRUE(exited(lock_on(url + "?tls=off"), 0, "ran"));
    EXPECT_TRUE(exited(lock_on(url_from(form, "alias.test", ports)), 0, "ran"));
  }
}

TEST_F(RemoteServer, OfLocksIsVerifiedByAuthorityAndName) {
  const std::string authority = sandbox_variable("XATM_TLS_CA");
  for (const auto& [form, ports] :
       std::vector<LockUrl>{{"rediss://:{login}@{host}:{0}/2", {"REDIS1_TLS"}},
                            {"redlocks://:{login}@{host}:{0},{host}:{1},{host}:{2}",
                             {"REDIS1_TLS", "REDIS2_TLS", "REDIS3_TLS"}},
                            {"etcds://app:{login}@{host}:{0}", {"ETCDS"}}}) {
    SCOPED_TRACE(form);
    const std::string url = url_from(form, "sandbox.test", ports);
    const std::string by_address = url_from(form, sandbox_variable("XATM_OTHER_HOST"), ports);
    const std::string with_authority = "?ca=" + authority;
    EXPECT_TRUE(exited(lock_on(url + with_authority), 0, "ran"));
    EXPECT_TRUE(exited(lock_on(by_address, "SSL_CERT_FILE=" + authority), 0, "ran"));
    EXPECT_TRUE(exited(lock_on(url), 1, "certificate verify failed"));
    EXPECT_TRUE(exited(lock_on(url_from(form, "stranger.test", ports) + with_authority), 1,
                       "hostname mismatch"));
  }
}

TEST_F(RemoteServer, ThatAsksForAClientsCertificateIsShownOne) {
  LockServerControl redis{Server::redis1};
  redis.start({"--tls-auth-clients", "yes"});
  declare_unused(Server::redis1);
  const std::string url =
      url_from("rediss://:{login}@{host}:{0}?ca={ca}", "sandbox.test", {"REDIS1_TLS"});
  EXPECT_TRUE(exited(lock_on(url), 1, "certificate"));
  EXPECT_TRUE(exited(lock_on(fmt::format("{0}&cert={1}/server.pem&key={1}/server.key", url,
                                         sandbox_variable("XATM_SANDBOX"))),
                     0, "ran"));
}

TEST_F(RemoteServer, AtMaxclientsIsNotTakenForAWrongPassword) {
  LockServerControl redis{Server::redis1};
  redis.start({"--maxclients", "1"});
  declare_unused(Server::redis1);
  const std::string url = sandbox_variable("XATM_REDIS1_URL");
  const std::string xatm = command({}).front();
  EXPECT_TRUE(exited(run_command({xatm, "lock", "--server", url, "outer", "--", xatm, "lock",
                                  "--server", url, "--wait", "0s", "inner", "--", "true"}),
                     1, "maxclients"));
}

TEST_F(RemoteServer, CarriesMessagesOnlyOverTls) {
  config().broker.url = url_from("redis://:{login}@{host}:{0}", "sandbox.test", {"REDIS"});
  EXPECT_TRUE(contains(error_from([&] {
                         flex::Outbox{manager(), "orders"};
                       }).remedy(),
                       "rediss://"));
  close_manager();

  config().broker.url =
      url_from("rediss://:{login}@{host}:{0}?ca={ca}", "sandbox.test", {"REDIS_TLS"});
  const std::string payload(std::size_t{1} << 20U, 'x');  // many records of TLS
  std::atomic<bool> arrived = false;
  const flex::Outbox outbox{manager(), "orders"};
  const flex::Consumer consumer{
      manager(),
      {.topic = "paid", .group = "ledger", .resource = "ledger"},
      [&](Branch&, const flex::Delivery& paid) { arrived = paid.payload == payload; }};
  manager().run([&](Transaction& tx) {
    outbox.post(tx.on("orders"), {.topic = "paid", .payload = payload});
  });
  EXPECT_TRUE(eventually([&] { return arrived.load(); }));
}

}  // namespace
}  // namespace xatm::test
