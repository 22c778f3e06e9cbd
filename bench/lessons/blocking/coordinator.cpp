#include "lessons/blocking/coordinator.hpp"

#include <boost/url/url.hpp>
#include <csignal>
#include <list>

#include "harness/stop.hpp"
#include "lessons/kit/auditor.hpp"

namespace xatm::bench::blocking {
namespace {

constexpr std::string_view mysql_commit = "XA COMMIT '";
constexpr std::string_view postgres_commit = "COMMIT PREPARED '";

void die() { std::raise(SIGKILL); }

/// Kills this process as it is about to send a chosen message. The message passes through a proxy
/// in the same process, which dies with it, so the server never gets it.
class Tripwires {
 public:
  /// Reroutes `resource`, which must not use TLS. `first` is called just before the kill.
  void lay(
      Server server, ResourceConfig& resource, std::string_view message,
      const std::function<void()>& first = [] {}) {
    boost::urls::url url{resource.url};
    test::Proxy& proxy = proxies_.emplace_back(server, url.host_address(), url.port_number());
    const auto strike = [first] {
      first();
      die();
    };
    proxy.set({.text = std::string{message},
               .nth = test::Fault::every,
               .action = strike,
               .only_if = [this](std::string_view) { return armed_.load(); }});
    resource.url = url.set_host("127.0.0.1").set_port_number(proxy.port()).c_str();
  }
  /// Until now, everything passes.
  void arm() { armed_ = true; }

 private:
  std::atomic<bool> armed_ = false;
  std::list<test::Proxy> proxies_;
};

/// Holds back a message, which may be ahead of MySQL's commit, until that can be seen.
std::function<void()> awaiting_the_debit(const Bank& bank) {
  const auto books = std::make_shared<Books>(bank);
  return [books, before = books->debited_cents()] {
    try {
      await("the commit on MySQL", [&] { return books->debited_cents() != before; });
    } catch (const std::exception&) {
      std::_Exit(EXIT_FAILURE);  // a proxy cannot throw, and the parent takes this for a failure
    }
  };
}

void lay_tripwires(const Crash& crash, const Bank& bank, Config& config, Tripwires& wires) {
  switch (crash.moment) {
    case Moment::between_steps: break;
    case Moment::before_commits:
      wires.lay(Server::mysql, config.resources.at(mysql_resource), mysql_commit);
      wires.lay(Server::postgres, config.resources.at(postgres_resource), postgres_commit);
      break;
    case Moment::between_commits:
      wires.lay(Server::postgres, config.resources.at(postgres_resource), postgres_commit,
                awaiting_the_debit(bank));
      break;
    case Moment::before_publishing:  // each of the library's scripts for Redis names itself
      wires.lay(Server::redis, config.broker,
                crash.pattern == Pattern::half ? "op:commit_half" : "op:publish",
                awaiting_the_debit(bank));
      break;
  }
}

}  // namespace

std::unique_ptr<Contestant> start_job(Pattern pattern, Bank& bank, ContestantOptions options) {
  options.consumer_threads = 1;
  options.patience = check_back_after;
  return make_contestant(pattern, bank, options);
}

Victim start_doomed_job(const Crash& crash, Bank& bank, const Transfer& transfer) {
  return Victim{[&](const Victim::AwaitCue& await_cue) {
    Tripwires wires;
    ContestantOptions options;
    if (crash.moment == Moment::between_steps) {
      options.think = [](const Transfer&) { die(); };
    }
    options.configure = [&](Config& config) {
      config.recovery_interval = std::chrono::hours{1};  // no background commit may trip a wire
      lay_tripwires(crash, bank, config, wires);
    };
    const auto job = start_job(crash.pattern, bank, options);
    await_cue();
    wires.arm();
    job->transfer(transfer);
    job->settle();
  }};
}

}  // namespace xatm::bench::blocking
