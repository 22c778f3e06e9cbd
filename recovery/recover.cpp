#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/retry.hpp"
#include "commands.hpp"
#include "output.hpp"
#include "recovery/events.hpp"
#include "status_views.hpp"

namespace xatm::cli {
namespace {

using namespace detail;

/// Runs recovery passes, printing what each finds that the last did not.
class Recoverer {
 public:
  struct Result {
    ExitStatus status = ExitStatus::done;
    bool worth_repeating = false;  ///< Another pass might soon do more.
  };

  explicit Recoverer(const Config& config) : job_{config} {}

  Result pass() {
    Scan scan = scan_job(job_);
    require_trust(job_, scan);
    RecoveryReport report = recover_if_needed(job_, scan, show_progress);
    Result result{report.is_stuck() ? ExitStatus::unfinished : ExitStatus::done, report.is_stuck()};
    if (scan.state && !scan.state->incidents.empty()) {
      report.new_incidents = scan.state->incidents;  // the old ones are worth a line too
      result.status = ExitStatus::needs_person;
    }
    for (const Visit& visit : scan.visits) {
      if (visit.error) {
        result.worth_repeating |= visit.error->code() == Errc::connection_lost;
        result.status = std::max(result.status, status_of(*visit.error, ExitStatus::unfinished));
      }
    }
    std::vector<Event> events = events_of(scan, report);
    if (const FlexStatus flex = flex_status(scan); exit_status_of(flex) != ExitStatus::done) {
      events.push_back({Event::Kind::stuck, {}, {}, flex_summary(flex)});
      result.status = std::max(result.status, exit_status_of(flex));
    }
    events_.report_pass(events);
    return result;
  }

  void report(const Error& error) { events_.report_pass({event_of(error)}); }
  [[nodiscard]] std::size_t finished() const { return finished_; }

 private:
  Job job_;
  std::size_t finished_ = 0;
  Events events_{[this](const Event& event) {
    finished_ += event.kind == Event::Kind::recovered ? 1 : 0;
    print_event(event);
  }};
};

}  // namespace

ExitStatus recover(const Context& context) {
  Recoverer recoverer{context.config};
  Recoverer::Result result;
  static_cast<void>(keep_trying(context.config.finish_timeout, [&] {
    result = recoverer.pass();
    return !result.worth_repeating;
  }));
  say(fmt::format("finished {}; {}", counted(recoverer.finished(), "branch", "branches"),
                  result.status == ExitStatus::done
                      ? "nothing is left to recover"
                      : fmt::format("`{} status` shows what is left", context.program)));
  return result.status;
}

ExitStatus recover_watch(const Context& context) {
  // Held back and taken between passes, so that a pass is never cut short.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigaddset(&stop, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  Recoverer recoverer{context.config};
  const Millis interval = context.config.recovery_interval;
  say(fmt::format("watching job {}, every {}", context.config.name, format_duration(interval)));
  const timespec pause{interval.count() / 1000, interval.count() % 1000 * 1'000'000};
  do {
    try {
      recoverer.pass();
    } catch (const Error& error) {
      recoverer.report(error);  // and go on, since someone may put the right log back
    }
  } while (sigtimedwait(&stop, nullptr, &pause) < 0);
  say(fmt::format("stopped, after finishing {}",
                  counted(recoverer.finished(), "branch", "branches")));
  return ExitStatus::done;
}

}  // namespace xatm::cli
