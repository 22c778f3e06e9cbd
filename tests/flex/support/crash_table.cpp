#include "flex/support/crash_table.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "support/job/log_fault.hpp"

namespace xatm::test {
namespace {

/// Who dies at the point. Otherwise only the message, the reply or the write is lost.
enum class Victim : std::uint8_t { nobody, job, server };

/// A series of crash points, which differ only in which step they strike.
struct Series {
  std::optional<Server> server;  ///< None for the log.
  Moment moment;
  Victim victim;
};

std::string describe(const Series& series, int nth) {
  constexpr std::array harms{"cut off", "killed", "server killed"};
  return fmt::format("{} {} step {} on {}", harms.at(static_cast<std::size_t>(series.victim)),
                     series.moment == Moment::before ? "before" : "after", nth,
                     series.server ? resource_on(*series.server) : "the log");
}

bool is_commit(std::string_view message) {
  for (auto at = message.find("COMMIT"); at != std::string_view::npos;
       at = message.find("COMMIT", at + 1)) {
    if (!message.substr(at).starts_with("COMMITTED")) {
      return true;
    }
  }
  return false;
}

std::string last_told(const std::string& out) {
  constexpr std::string_view mark = "\ntold ";
  const std::size_t line = out.rfind(mark);
  const std::size_t start = line + mark.size();
  return line == std::string::npos ? "" : out.substr(start, out.find('\n', start) - start);
}

/// Returns whether the job got as far as the point.
bool crash_at(Rig& rig, const CrashTable& table, const Series& series, int nth) {
  static int runs = 0;
  const int number = ++runs;
  const bool kills = series.victim == Victim::job;
  ServerControl control{series.server.value_or(Server::mysql)};
  Child job{table.command};
  const auto ready = [&] { return job.out().find("ready\n") != std::string::npos; };
  if (!eventually([&] { return ready() || !job.running(); }) || !ready()) {
    job.kill();
    throw std::runtime_error{"the job did not start; it printed:\n" + job.finish().out};
  }
  if (table.prepare) {
    table.prepare(number);
  }

  Trap* trap = nullptr;
  if (series.server) {
    Fault fault{.moment = series.moment, .effect = Effect::cut, .nth = nth, .only_if = is_commit};
    if (kills) {
      fault.action = [&job] { job.kill(); };
    } else if (series.victim == Victim::server) {
      fault.action = [&control] { control.kill(); };
    }
    trap = &rig.database(*series.server).proxy().set(fault);
  }
  job.send(fmt::format("{} {} {} {}\n", number, series.server ? 0 : nth,
                       static_cast<int>(series.moment),
                       static_cast<int>(kills ? Harm::kill : Harm::io_error)));
  // The job goes on meanwhile, and meets the outage and then a server that has recovered.
  if (trap != nullptr && series.victim == Victim::server &&
      eventually([&] { return trap->hits() > 0 || !job.running(); }) && trap->hits() > 0) {
    control.start();
  }
  const Finished finished = job.finish();
  bool struck = finished.out.find("log fault reached") != std::string::npos;
  if (trap != nullptr) {
    struck = finished.status == killed_status ? trap->wait_for_hits() : trap->hits() > 0;
    trap->release();
  }

  SCOPED_TRACE(testing::Message{} << describe(series, nth) << ", number " << number << ": "
                                  << finished);
  const bool killed = struck && kills;
  // A job may give up when its log fails, but nothing else excuses it.
  if (series.server || kills || !struck) {
    EXPECT_EQ(finished.status, killed ? killed_status : 0);
  }
  table.check({number, last_told(finished.out), killed});
  return struck;
}

/// A restart takes a second or more, so by default each server dies at only one point of a table:
/// just after its first commit. `steps` is how many it was seen to take.
int kill_server(Rig& rig, const CrashTable& table, Server server, int steps) {
  const bool everywhere = std::getenv("XATM_KILL_SERVERS_EVERYWHERE") != nullptr;
  int strikes = 0;
  for (int nth = 1; nth <= (everywhere ? steps : std::min(steps, 1)); ++nth) {
    for (const Moment moment : {Moment::before, Moment::after}) {
      if ((everywhere || (moment == Moment::after && !table.databases_only)) &&
          !testing::Test::HasFailure()) {
        strikes += crash_at(rig, table, {server, moment, Victim::server}, nth) ? 1 : 0;
      }
    }
  }
  EXPECT_TRUE(strikes > 0 || steps == 0 || table.databases_only || testing::Test::HasFailure())
      << "the server was never killed";
  return strikes;
}

}  // namespace

int crash_everywhere(Rig& rig, const CrashTable& table) {
  int strikes = 0;
  int server_kills = 0;
  for (const auto server :
       {std::optional<Server>{}, std::optional{Server::mysql}, std::optional{Server::postgres}}) {
    bool reached = server || !table.databases_only;
    int steps = 0;
    for (int nth = 1; reached && !testing::Test::HasFailure(); ++nth) {
      for (const Series series : {Series{server, Moment::before, Victim::job},
                                  {server, Moment::after, Victim::job},
                                  {server, Moment::before, Victim::nobody},
                                  {server, Moment::after, Victim::nobody}}) {
        reached = reached && !testing::Test::HasFailure() && crash_at(rig, table, series, nth);
        strikes += reached ? 1 : 0;
        steps = reached ? nth : steps;
      }
    }
    if (server) {
      server_kills += kill_server(rig, table, *server, steps);
    }
  }
  testing::Test::RecordProperty("server_kills", server_kills);
  return strikes;
}

}  // namespace xatm::test
