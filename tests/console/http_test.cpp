// `xatm serve` as a program on the network meets it. The page is tested by `browser`.

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <boost/json/serialize.hpp>

#include "operator/fixture.hpp"
#include "support/background.hpp"

namespace xatm::test {
namespace {

using namespace std::string_literals;

const std::string token = "a-token-of-some-length";
const Arguments bearer{"-H", "Authorization: Bearer " + token};

struct Reply {
  int status = 0;
  std::string head;
  std::string body;

  std::string operator[](const std::string& pointer) const { return Json{body}[pointer]; }
};

class Serve : public OperatorTest {
 protected:
  void serve(const Arguments& options = {}) {
    server.emplace(command(joined({"serve", "--listen", "127.0.0.1:0"}, options)), Output::streamed,
                   Arguments{"XATM_CONSOLE_TOKEN=" + token});
    const std::string link = server->next_line().value();
    origin = link.substr(0, link.find("/#"));
  }

  Reply ask(const std::string& path, const Arguments& options = bearer) {
    const std::string text =
        run_command(
            joined({"curl", "-qsi", "--noproxy", "*", "-H", "Expect:", origin + path}, options))
            .out;
    const std::size_t blank = text.find("\r\n\r\n");
    return blank == std::string::npos
               ? Reply{}
               : Reply{std::stoi(text.substr(9, 3)), text.substr(0, blank), text.substr(blank + 4)};
  }

  Reply act(const boost::json::object& order, const Arguments& options = bearer) {
    return ask("/api/actions", joined({"--json", serialize(order)}, options));
  }

  /// An order to recover that would be obeyed.
  boost::json::object confirmed_recovery() {
    return {{"action", "recover"},
            {"reason", "the job died"},
            {"confirm", act({{"action", "recover"}})["/confirm"]}};
  }

  Descriptor connect_and_send(std::string_view bytes) {
    Descriptor socket{checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
    const auto port = static_cast<std::uint16_t>(std::stoi(origin.substr(origin.rfind(':') + 1)));
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    // NOLINTNEXTLINE(*-reinterpret-cast): the sockets API
    checked(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "connect");
    checked(::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), "send");
    return socket;
  }

  std::optional<Child> server;
  std::string origin;
};

TEST_F(Serve, GivesWhatTheCommandGivesAndPromtoolAcceptsIt) {
  crash_at(Stage::decided);
  const Transaction open = manager().begin({.label = "a \"b\" \\ \n c"});
  serve();
  EXPECT_EQ(ask("/api/status")["/job"], config().name);
  EXPECT_EQ(ask("/api/status")["/resources"], status(0)["/resources"]);
  const Reply metrics = ask("/metrics");
  EXPECT_TRUE(contains(metrics.body, "xatm_process_commits_per_second{"));
  Child promtool{{"promtool", "check", "metrics"}};
  promtool.send(metrics.body);
  EXPECT_TRUE(exited(promtool.finish(), 0));
  ::kill(server->pid(), SIGTERM);
  EXPECT_TRUE(exited(server->finish(), 0));
}

TEST_F(Serve, ShowsNothingAndDoesNothingWithoutTheToken) {
  crash_at(Stage::decided);
  serve({"--allow-actions"});
  const auto order = confirmed_recovery();
  for (const std::string& wrong :
       {"X-Nothing: "s, "Authorization: Bearer "s, "Authorization: Bearer " + token + "x",
        "Authorization: Bearer " + token.substr(1), "Authorization: Bearer X" + token.substr(1),
        "Authorization: Basic " + token, "Cookie: token=" + token}) {
    for (const char* path : {"/api/view", "/api/status", "/metrics", "/elsewhere"}) {
      const Reply reply = ask(path + "?token="s + token, {"-H", wrong});
      EXPECT_EQ(reply.status, 401) << path << ' ' << wrong;
      EXPECT_FALSE(contains(reply.body, config().name));
    }
    EXPECT_EQ(act(order, {"-H", wrong}).status, 401);
  }
  const Reply page = ask("/", {});
  EXPECT_EQ(page.status, 200);
  EXPECT_FALSE(contains(page.body, config().name));
  EXPECT_TRUE(contains(page.head, "default-src 'none'; script-src 'self';"));
  EXPECT_TRUE(contains(page.head, "frame-ancestors 'none'"));
  EXPECT_EQ(prepared().size(), 2U);
  expect_recovery_commits();
}

TEST_F(Serve, MakesAFreshTokenIfItIsGivenNone) {
  Child first{command({"serve", "--listen", "127.0.0.1:0"}), Output::streamed};
  Child second{command({"serve", "--listen", "127.0.0.1:0"}), Output::streamed};
  const auto token_of = [](Child& child) {
    const std::string link = child.next_line().value();
    return link.substr(link.find("#token=") + 7);
  };
  const std::string one = token_of(first);
  EXPECT_EQ(one.size(), 32U);
  EXPECT_NE(one, token_of(second));
}

TEST_F(Serve, RefusesAnotherSiteEvenWithTheToken) {
  crash_at(Stage::decided);
  serve({"--allow-actions"});
  const auto order = confirmed_recovery();
  for (const std::string& header :
       {"Host: other.invalid"s, "Host: localhost.other.invalid"s, "Host: other.invalid@localhost"s,
        "Host:"s, "Origin: https://other.invalid"s, "Origin: null"s, "Origin: http://127.0.0.1:1"s,
        "Origin: " + origin + ".other.invalid"}) {
    const Arguments options = joined({"-H", header}, bearer);
    for (const Reply& reply : {ask("/", options), ask("/api/view", options), act(order, options)}) {
      EXPECT_EQ(reply.status, 403) << header;
      EXPECT_FALSE(contains(reply.head, "Access-Control"));
    }
  }
  EXPECT_EQ(ask("/api/actions", joined({"-d", serialize(order)}, bearer)).status, 415);
  EXPECT_EQ(prepared().size(), 2U);
  EXPECT_EQ(act(order, joined({"-H", "Origin: " + origin}, bearer)).status, 200);
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Serve, IsReadOnlyWithoutTheFlag) {
  crash_at(Stage::decided);
  serve({"--allow-actions"});
  const auto order = confirmed_recovery();
  serve();
  EXPECT_EQ(ask("/api/view")["/actions"], "false");
  EXPECT_EQ(act(order).status, 403);
  EXPECT_EQ(prepared().size(), 2U);
  expect_recovery_commits();
}

TEST_F(Serve, ActsOnlyOnWhatWasShownAndAuditsIt) {
  const std::string id = crash_at(Stage::decided).front();
  serve({"--allow-actions"});
  EXPECT_TRUE(contains(act({{"action", "recover"}})["/consequences"], id));
  auto order = confirmed_recovery();
  order["reason"] = " ";
  EXPECT_EQ(act(order).status, 400);

  order = confirmed_recovery();
  orders().proxy().disconnect();
  EXPECT_EQ(act(order).status, 409);
  orders().proxy().reconnect();
  EXPECT_EQ(act({{"action", "resolve"},
                 {"id", id},
                 {"choice", "rollback"},
                 {"reason", "why not"},
                 {"confirm", order["confirm"]}})
                .status,
            409);
  EXPECT_EQ(prepared().size(), 2U);
  EXPECT_EQ(audit()["/entries"], "[]");

  EXPECT_EQ(act(order).status, 200);
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_EQ(act(order).status, 409);
  EXPECT_EQ(audit().each("/entries", "reason"), Strings{"the job died"});
  EXPECT_TRUE(contains(audit()["/entries/0/who"], "console, from 127.0.0.1"));
  EXPECT_EQ(ask("/api/view")["/status/state"], "clean");
}

TEST_F(Serve, RefusesOrdersThatMakeNoSense) {
  first_run();
  serve({"--allow-actions"});
  for (const std::string& body :
       {""s, "[]"s, "{"s, std::string(5000, '['), R"({"action":7})"s, R"({"action":"drop"})"s,
        R"({"action":"resolve","id":"x"})"s, R"({"action":"acknowledge","id":"\u0000"})"s,
        R"({"action":"unlock","id":"k"})"s}) {
    const Reply reply = ask("/api/actions", joined({"--json", body}, bearer));
    EXPECT_EQ(reply.status, 400) << body;
    EXPECT_NE(reply["/error/remedy"], "");
  }
  EXPECT_EQ(audit()["/entries"], "[]");
}

TEST_F(Serve, NamesADatabaseThatIsDownButNotItsPassword) {
  first_run();
  serve();
  ledger().proxy().disconnect();
  const Reply reply = ask("/api/view");  // which fails the test if it holds a password
  EXPECT_EQ(reply.status, 200);
  EXPECT_TRUE(contains(reply.body, R"("name":"ledger","reachable":false)"));
  ledger().proxy().reconnect();
  EXPECT_TRUE(eventually([&] { return ask("/api/status")["/state"] == "clean"; }));
}

TEST_F(Serve, ViewersWhoAskTogetherShareOneScan) {
  first_run();
  serve();
  const char* scan = messages_to(Server::postgres).scan;
  const Trap& scans = ledger().proxy().watch(scan);
  static_cast<void>(status(0));
  const int per_scan = scans.hits();
  Trap& held = ledger().proxy().hold(scan);
  std::vector<Descriptor> viewers(50);
  for (Descriptor& viewer : viewers) {
    viewer = connect_and_send(
        fmt::format("GET /api/view HTTP/1.1\r\nHost: localhost\r\n{}\r\n\r\n", bearer[1]));
  }
  ASSERT_TRUE(held.wait_for_hits());
  EXPECT_EQ(ask("/", {}).status, 200);
  held.release(Effect::pass);
  for (const Descriptor& viewer : viewers) {
    std::string start(12, ' ');
    checked(::recv(viewer.get(), start.data(), start.size(), MSG_WAITALL), "recv");
    EXPECT_EQ(start, "HTTP/1.1 200");
  }
  EXPECT_LE(scans.hits(), 3 * per_scan);
}

TEST_F(Serve, RefusesOversizedRequestsAndDropsSlowOnes) {
  serve({"--allow-actions"});
  EXPECT_EQ(ask("/" + std::string(9000, 'a')).status, 431);
  EXPECT_EQ(act({{"action", "recover"}, {"id", std::string(17'000, 'a')}}).status, 413);
  EXPECT_EQ(
      ask("/api/actions",
          joined({"--json", std::string(17'000, ' '), "-H", "Transfer-Encoding: chunked"}, bearer))
          .status,
      413);
  std::vector<Descriptor> slow(300);
  for (Descriptor& one : slow) {
    one = connect_and_send("POST /api/actions HTTP/1.1\r\nContent-Length: 9\r\nHost: loc");
  }
  EXPECT_EQ(ask("/api/status").status, 200);
  EXPECT_TRUE(eventually([&] {
    return std::ranges::all_of(slow, [](const Descriptor& one) {
      ::send(one.get(), "a", 1, MSG_NOSIGNAL);  // a trickle earns no more time
      char byte = 0;
      return ::recv(one.get(), &byte, 1, MSG_DONTWAIT) == 0 || errno != EAGAIN;
    });
  }));
}

TEST_F(Serve, BeyondLoopbackNeedsTls) {
  EXPECT_TRUE(exited(xatm({"serve", "--listen", "0.0.0.0:0"}), 2, "needs TLS"));
  EXPECT_TRUE(
      exited(xatm({"serve", "--listen", "127.0.0.1:0", "--behind-proxy", "http://a.invalid"}), 2,
             "https://"));
  EXPECT_TRUE(exited(run_command(joined({"env", "XATM_CONSOLE_TOKEN=short"},
                                        command({"serve", "--listen", "127.0.0.1:0",
                                                 "--behind-proxy", "https://a.invalid"}))),
                     2, "at least 16"));

  const std::string certificate = directory() / "cert.pem";
  const std::string key = directory() / "key.pem";
  run_checked({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out",
               certificate, "-subj", "/CN=xatm", "-addext",
               "subjectAltName=IP:127.0.0.1,DNS:xatm.invalid"});
  serve({"--tls-cert", certificate, "--tls-key", key});
  const Arguments trusting = joined({"--cacert", certificate}, bearer);
  EXPECT_EQ(ask("/api/status", trusting).status, 200);
  EXPECT_EQ(ask("/api/status", joined({"-H", "Host: xatm.invalid"}, trusting)).status, 200);
  EXPECT_EQ(ask("/api/status", joined({"-H", "Host: other.invalid"}, trusting)).status, 403);
  origin.erase(4, 1);  // the s of https
  EXPECT_EQ(ask("/api/status").status, 0);
}

}  // namespace
}  // namespace xatm::test
