#include <boost/algorithm/string/replace.hpp>

#include "lock/fixture.hpp"
#include "lock/redis/nodes.hpp"

namespace xatm::test {
namespace {

void expect_lock_refused(Arguments arguments, std::string_view words, int status = 2) {
  arguments.insert(arguments.begin(), {"lock", "--server"});
  arguments.insert(arguments.end(), {"--", "echo", "ran"});
  const Finished finished = run_xatm(arguments);
  EXPECT_TRUE(exited(finished, status, words));
  EXPECT_EQ(finished.out, "");
}

std::string with_wrong_password(const char* variable) {
  return boost::replace_first_copy(sandbox_variable(variable),
                                   sandbox_variable("XATM_ADMIN_PASSWORD"), password);
}

TEST(LockInput, ABadUrlIsRefusedWithoutShowingItsPassword) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"http://:{0}@{1}", "does not begin with"},
      {"rediss://:{0}@{1}?tls=off", "other than ca, cert and key"},
      {"redis://:{0}@{1}?tls=on", "other than tls=off"},
      {"redlocks://:{0}@{1}?key=x", "without the other"},
      {"redis://:{0}@{1},{1}", "takes one server"},
      {"redlock://:{0}@{1}", "at least 3 servers"},
      {"redlock://:{0}@{1},{1},{1}", "one server twice"},
      {"redlock://:{0}@{1},,", "names no host"},
      {"etcd://", "lacks a host"},
      {"etcd://{0},x:y@{1}", "comma before"},
      {"etcd://u:{0}@127.0.0.1:99999", "impossible port"},
      {"etcd://u:{0}@{1}/path", "malformed"},
      {"etcd://u:{0}@{1}?ca=x", "only etcds://"},
      {"etcds://u:{0}@{1}?cert=x", "without the other"},
      {"etcds://u:{0}@{1}?ca=/no/such", "cannot use '/no/such'"}};
  const std::string own = fmt::format("127.0.0.1:{}", port_of(Server::redis1));
  for (const auto& [url, words] : cases) {
    expect_lock_refused({fmt::format(fmt::runtime(url), password, own), "key"}, words);
  }
}

TEST(LockInput, ABadKeyOrTimeIsRefused) {
  for (const Kind& kind : {etcd_kind, redis_kind, redlock_kind}) {
    const std::string url = sandbox_variable(kind.variable);
    expect_lock_refused({url, ""}, "key is empty");
    expect_lock_refused({url, std::string(1025, 'k')}, "the limit is 1024");
    expect_lock_refused({url, "--ttl", "0s", "key"}, "cannot be honoured");
    expect_lock_refused({url, "--ttl", "soon", "key"}, "a number and a unit");
    expect_lock_refused({url, "--max-hold", "0s", "key"}, "maximum hold");
    expect_lock_refused({url}, "KEY");
    EXPECT_TRUE(exited(run_xatm({"lock", "--server", url, "key"}), 2, "no command"));
    EXPECT_TRUE(exited(run_xatm({"lock", "--server", url, "key", "true"}), 2, "KEY -- COMMAND"));
    EXPECT_TRUE(exited(run_xatm({"locks", "--server", url, url}), 2));
  }
  expect_lock_refused({sandbox_variable("XATM_ETCD_URL"), "--ttl", "1500ms", "key"},
                      "whole seconds");
  expect_lock_refused({sandbox_variable("XATM_ETCDS_URL"), "--ttl", "1s", "key"}, "2s or more");
}

TEST(LockInput, AWrongPasswordOrCertificateIsNamed) {
  for (const char* variable : {"XATM_REDIS1_URL", "XATM_REDLOCK_URL", "XATM_ETCDS_URL"}) {
    expect_lock_refused({with_wrong_password(variable), "key"}, "password");
  }
  const std::string secure = sandbox_variable("XATM_ETCDS_URL");
  const std::string anonymous = secure.substr(secure.find('@') + 1);
  expect_lock_refused({"etcds://" + anonymous, "key"}, "user and password");
  expect_lock_refused({secure.substr(0, secure.find('?')), "--wait", "0s", "key"},
                      "certificate verify failed", 1);
  expect_lock_refused({"etcd://" + anonymous.substr(0, anonymous.find('?')), "--wait", "0s", "key"},
                      "etcds://", 1);
}

TEST(LockInput, ARedisThatWouldLoseLocksIsRefused) {
  const std::string url = sandbox_variable("XATM_REDIS1_URL");
  expect_lock_refused({fmt::format("redlock{},localhost:{},127.0.0.1:{}", url.substr(5),
                                   port_of(Server::redis1), port_of(Server::redis2)),
                       "key"},
                      "lead to one server");
  LockServerControl server{Server::redis1};
  server.start({"--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru"});
  expect_lock_refused({url, "key"}, "noeviction");
  server.start({"--replicaof", "127.0.0.1", std::to_string(port_of(Server::redis2))});
  expect_lock_refused({url, "key"}, "replica");
}

TEST(LockInput, ValkeyIsTakenIfItIsStandalone) {
  const auto check = [](const char* mode) {
    detail::locks::on_redis::require_fit_for_locks(
        {}, fmt::format("# Server\r\nredis_version:7.2.4\r\nserver_name:valkey\r\n"
                        "server_mode:{}\r\nmaxmemory:0\r\nrole:master\r\n",
                        mode));
  };
  EXPECT_NO_THROW(check("standalone"));
  EXPECT_EQ(error_from([&] { check("cluster"); }).code(), Errc::unsuitable_server);
}

TEST(LockInput, ALaterFormatIsRespectedButNotRead) {
  const std::string url = sandbox_variable("XATM_REDIS1_URL");
  administer(Server::redis1,
             {"HSET", "xatm:lock:later", "owner", "x", "record", R"({"format":2})"});
  EXPECT_TRUE(exited(run_xatm({"locks", "--server", url}), 4, "format 2"));
  expect_lock_refused({url, "--wait", "0s", "later"}, "held by another", 1);
  administer(Server::redis1, {"DEL", "xatm:lock:later"});
}

}  // namespace
}  // namespace xatm::test
