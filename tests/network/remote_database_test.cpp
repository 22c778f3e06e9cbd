// Databases on another host. `isolated` gives the servers an address that is not loopback, and
// these names for it: sandbox.test, which their certificate has, and stranger.test, which it has
// not.

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "servers/fixture.hpp"

namespace xatm::test {
namespace {

class RemoteDatabase : public ServerTest {
 protected:
  /// Outside `isolated` this throws, before anything can connect.
  const std::string& address() { return address_; }

  static std::string authority() { return sandbox_variable("XATM_TLS_CA"); }
  static std::string system_trusts_it() { return "SSL_CERT_FILE=" + authority(); }
  static std::string with_authority() { return pick("ssl_ca=", "sslrootcert=") + authority(); }
  static std::string opt_out() { return pick("ssl_mode=preferred", "sslmode=prefer"); }

  std::string url_on(const std::string& host, const std::string& parameters = {}) {
    return boost::replace_first_copy(db().direct_url(parameters), "127.0.0.1", host);
  }

  /// With no variables but these, and the test's directory for a home.
  Finished xatm_over(const std::string& url, const Arguments& variables,
                     const Arguments& arguments) {
    config().resources.at(resource()).url = url;
    const Arguments environment = joined({"env", "-i", "HOME=" + directory().string()}, variables);
    return run_command(joined(environment, command(arguments)));
  }

  Finished write_over(const std::string& url, const Arguments& variables = {}) {
    return xatm_over(url, variables, {"exec", "--on", resource(), add_to_journal(++number_)});
  }

  testing::AssertionResult commits(const std::string& url, const Arguments& variables = {}) {
    const Finished finished = write_over(url, variables);
    return testing::AssertionResult{finished.status == 0 && db().has_transfer(number_)} << finished;
  }

  /// A server that had been sent the password would have denied it, for it is a wrong one.
  testing::AssertionResult is_refused(const std::string& url, const Arguments& variables = {}) {
    const std::string wrong = fmt::format("{}-mistyped", password);
    return exited(write_over(boost::replace_first_copy(url, password, wrong), variables), 2,
                  opt_out());
  }

 private:
  std::string address_ = sandbox_variable("XATM_OTHER_HOST");
  int number_ = 0;
};

TEST_P(RemoteDatabase, IsVerifiedByTheSystemsAuthoritiesOrTheUrls) {
  for (const std::string& host : {address(), std::string{"sandbox.test"}}) {
    EXPECT_TRUE(is_refused(url_on(host)));
    EXPECT_TRUE(commits(url_on(host), {system_trusts_it()}));
    EXPECT_TRUE(commits(url_on(host, with_authority())));
  }
  const std::string stated = pick("ssl_mode=verify_identity", "sslmode=verify-full");
  EXPECT_TRUE(commits(url_on(address(), stated), {system_trusts_it()}));
  EXPECT_FALSE(commits(url_on(address(), stated)));
}

TEST_P(RemoteDatabase, IsRefusedWithACertificateForAnotherName) {
  EXPECT_TRUE(is_refused(url_on("stranger.test"), {system_trusts_it()}));
  EXPECT_FALSE(commits(url_on("stranger.test", with_authority())));
  EXPECT_TRUE(commits(url_on("stranger.test", opt_out())));
  EXPECT_TRUE(commits(url_on("stranger.test", pick("ssl_mode=required", "sslmode=require"))));
  EXPECT_TRUE(commits(url_on("stranger.test", pick("ssl_mode=disabled", "sslmode=disable"))));
}

TEST_P(RemoteDatabase, IsRefusedWithoutTlsWhereLoopbackIsNot) {
  const bool oracle = db().is_oracle_mysql();
  ServerControl control{server()};
  control.start({oracle ? "--tls-version=" : pick("--skip-ssl", "--ssl=off")});
  EXPECT_TRUE(is_refused(url_on(address()), {system_trusts_it()}));
  EXPECT_TRUE(is_refused(url_on("both.test")));
  // Not commits(): the test's own session cannot log in to Oracle's MySQL without TLS.
  EXPECT_TRUE(exited(write_over(url_on(address(), opt_out())), 0));
  for (const char* host : {"127.0.0.1", "localhost", "alias.test"}) {
    EXPECT_TRUE(exited(write_over(url_on(host)), 0)) << host;
  }
}

TEST_P(RemoteDatabase, IsVerifiedAnywhereInAListOfHosts) {
  const std::string closed_port = "127.0.0.1:1,";
  EXPECT_TRUE(is_refused(url_on(closed_port + address())));
  EXPECT_TRUE(commits(url_on(closed_port + address()), {system_trusts_it()}));
}

TEST_P(RemoteDatabase, IsRefusedByEveryCommandOfAJobThatRanBefore) {
  first_run();
  EXPECT_TRUE(is_refused(url_on(address())));
  for (const char* verb : {"check", "status", "recover"}) {
    const Finished finished = xatm_over(url_on(address()), {}, {verb});
    EXPECT_NE(finished.status, 0) << verb;
    EXPECT_TRUE(contains(finished.out + finished.err, opt_out())) << verb;
  }
}

INSTANTIATE_TEST_SUITE_P(On, RemoteDatabase, both_servers, server_name);

class RemotePostgres : public RemoteDatabase {
 protected:
  std::string keywords(const std::string& more) {
    return fmt::format("dbname={0} user={0} password={1} port={2} {3}", db().name(), password,
                       port_of(server()), more);
  }
};

TEST_P(RemotePostgres, IsFoundWhereverLibpqIsToldOfIt) {
  write_file(".pg_service.conf", "[far]\nhost=sandbox.test\n[lax]\nsslmode=prefer\n");
  const std::vector<std::pair<std::string, Arguments>> ways{
      {"host=sandbox.test", {}},
      {"hostaddr=" + address(), {}},
      {"host=localhost hostaddr=" + address(), {}},
      {"host=/no/such/directory,sandbox.test", {}},
      {"service=far", {}},
      {"", {"PGSERVICE=far"}},
      {"", {"PGHOST=sandbox.test"}},
      {"host=localhost", {"PGHOSTADDR=" + address()}}};
  for (auto [more, variables] : ways) {
    SCOPED_TRACE(more + testing::PrintToString(variables));
    EXPECT_TRUE(is_refused(keywords(more), variables));
    variables.push_back(system_trusts_it());
    EXPECT_TRUE(commits(keywords(more), variables));
  }
  EXPECT_TRUE(commits(keywords("host=stranger.test hostaddr=127.0.0.1")));
}

TEST_P(RemotePostgres, KeepsAChoiceThatLibpqWasGiven) {
  const std::string stranger = keywords("host=stranger.test");
  for (const char* variable :
       {"PGSSLMODE=prefer", "PGSSLMODE=disable", "PGREQUIRESSL=1", "PGCHANNELBINDING=require"}) {
    EXPECT_TRUE(commits(stranger, {variable})) << variable;
  }
  const std::string services = "[other]\nport=1\n[lax]\n  sslmode=prefer\n";
  write_file("pg_service.conf", services);
  EXPECT_TRUE(commits(stranger + " service=lax", {"PGSYSCONFDIR=" + directory().string()}));
  EXPECT_TRUE(commits(stranger,
                      {"PGSERVICE=lax", "PGSERVICEFILE=" + write_file("own", services).string()}));
}

TEST_P(RemotePostgres, TakesItsAuthorityFromWhereLibpqDoes) {
  const std::string url = url_on("sandbox.test");
  EXPECT_TRUE(commits(url, {"PGSSLROOTCERT=" + authority()}));
  EXPECT_TRUE(commits(url + "?sslrootcert=system", {system_trusts_it()}));
  std::filesystem::create_directory(directory() / ".postgresql");
  std::filesystem::copy_file(authority(), directory() / ".postgresql" / "root.crt");
  EXPECT_TRUE(commits(url));
  EXPECT_TRUE(is_refused(url_on("stranger.test")));
}

INSTANTIATE_TEST_SUITE_P(On, RemotePostgres, testing::Values(Server::postgres), server_name);

}  // namespace
}  // namespace xatm::test
