#include "lessons/comparison/bitronix.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <ctime>

#include "harness/servers.hpp"
#include "harness/stop.hpp"

namespace xatm::bench::comparison {
namespace {

// Where Debian's packages put them.
constexpr const char* class_path =
    "/usr/share/java/btm.jar:/usr/share/java/geronimo-jta-1.2-spec.jar:"
    "/usr/share/java/slf4j-api.jar:/usr/share/java/slf4j-nop.jar:/usr/share/java/postgresql.jar:"
    "/usr/share/java/mariadb-java-client.jar";

std::string jdbc_words(std::string_view scheme, std::string_view no_tls, const Endpoint& server,
                       const std::string& sql) {
  const std::string marked =
      boost::replace_all_copy(boost::replace_all_copy(sql, "$1", "?"), "$2", "?");
  std::string words;
  for (const std::string& word : {fmt::format("jdbc:{}://{}:{}/{}?{}", scheme, server.host,
                                              server.port, server.database, no_tls),
                                  server.user, server.password, marked}) {
    words.append(" ").append(boost::urls::encode(word, boost::urls::unreserved_chars));
  }
  return words;
}

test::Arguments java_command(const Bank& home, Bitronix::Phases phases) {
  if (test::Child{{"sh", "-c", "command -v java"}}.wait().status != 0) {
    throw CannotRunHere{"it needs Java, which `scripts/bench comparison` installs"};
  }
  // In a session of its own, so that Ctrl-C cannot stop it between two phases.
  return {"setsid",
          "java",
          "-cp",
          class_path,
          XATM_BITRONIX_DRIVER,
          home.directory(),
          home.name() + ':',
          phases == Bitronix::Phases::parallel ? "true" : "false"};
}

}  // namespace

Bitronix::Bitronix(const Bank& home, Phases phases)
    : jvm_{java_command(home, phases), test::Output::streamed} {}

std::stringstream Bitronix::ask(const std::string& request) {
  jvm_.send(request + '\n');
  std::stringstream answer;
  while (const auto line = jvm_.next_line()) {
    if (line == "end") {
      return answer;
    }
    answer << *line << '\n';
  }
  throw std::runtime_error{"Bitronix's driver has stopped; its error is above"};
}

Score Bitronix::run(Bank& bank, const Stint& stint) {
  throw_if_stopped();
  const Seconds cpu_before = cpu();
  std::stringstream answer = ask(fmt::format("run {} {:.0f} {}", stint.clients,
                                             Milliseconds{stint.duration}.count(), stint.accounts));
  std::int64_t nanoseconds = 0;
  answer >> nanoseconds;
  Score score{.elapsed = std::chrono::nanoseconds{nanoseconds}, .cpu = cpu() - cpu_before};
  for (Transfer made; answer >> made.from >> made.to >> made.cents >> nanoseconds;) {
    bank.record(made);
    score.latencies.add(std::chrono::nanoseconds{nanoseconds});
  }
  return score;
}

Seconds Bitronix::cpu() const {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(jvm_.pid(), &clock) != 0 || clock_gettime(clock, &used) != 0) {
    throw std::runtime_error{"cannot read the CPU time of Bitronix's driver"};
  }
  return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

Rival Bitronix::connect(Bank& bank, std::size_t clients) {
  ask(fmt::format(
      "connect {}{}{}", clients,
      jdbc_words("mariadb", "useSsl=false", bank.delayed().mysql, bank.legs()[0].sql),
      jdbc_words("postgresql", "sslmode=disable", bank.delayed().postgres, bank.legs()[1].sql)));
  const std::shared_ptr<Bitronix> pools{this, [](Bitronix* self) {
                                          try {
                                            self->ask("disconnect");
                                          } catch (const std::exception&) {
                                            // It has stopped, and its connections with it.
                                          }
                                        }};
  return [pools, &bank](const Stint& stint) { return pools->run(bank, stint); };
}

}  // namespace xatm::bench::comparison
