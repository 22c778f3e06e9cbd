#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <iostream>

#include "actions.hpp"
#include "base/limits.hpp"
#include "base/process.hpp"
#include "json.hpp"
#include "output.hpp"
#include "recovery/events.hpp"
#include "status_views.hpp"

namespace xatm::cli {
namespace {

using namespace detail;

Operator operator_with(const Consent& consent) {
  if (consent.reason.size() > limits::label) {
    throw Error{Errc::limit, fmt::format("--reason is longer than {} bytes", limits::label),
                "shorten it"};
  }
  return {who_am_i(), consent.reason,
          [&consent](const std::vector<std::string>& lines) { confirm(consent, lines); }};
}

}  // namespace

std::string who_am_i() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> storage{};
  ::getpwuid_r(::getuid(), &entry, storage.data(), storage.size(), &found);
  const char* behind = ::secure_getenv("SUDO_USER");
  return fmt::format("{}@{}{}", found != nullptr ? found->pw_name : std::to_string(::getuid()),
                     host_name(), behind != nullptr ? fmt::format(" (sudo by {})", behind) : "");
}

Actor actor_with(const Context& context, const Consent& consent) {
  return {context, operator_with(consent), print_event};
}

void confirm(const Consent& consent, const std::vector<std::string>& consequences) {
  for (const std::string& line : consequences) {
    tell("- ", line);
  }
  if (consent.given == Consent::Given::yes) {
    return;
  }
  std::string answer;
  if (::isatty(STDIN_FILENO) == 1) {
    say("Type yes to go ahead:");
    std::getline(std::cin, answer);
  }
  if (answer != "yes") {
    throw Refused{"that needs confirmation; nothing was changed",
                  "if it is what you want, run the command again with --yes"};
  }
}

ExitStatus resolve(const Actor& actor, const std::string& id, Decision choice) {
  Job job{actor.context.config};
  Scan scan = scan_job(job);
  const RecoveryReport report = detail::resolve(job, scan, id, choice, actor.person);
  ExitStatus status = ExitStatus::done;
  for (const Event& event : events_of(scan, report)) {
    actor.hear(event);
    status = event.kind == Event::Kind::recovered ? status : ExitStatus::unfinished;
  }
  if (status != ExitStatus::done) {
    actor.hear({Event::Kind::stuck,
                {},
                {},
                "the choice is recorded; run the same command again to finish the rest"});
  }
  return status;
}

ExitStatus adopt(const Context& context, const Consent& consent) {
  Job job{context.config};
  if (!detail::adopt(job, operator_with(consent))) {
    say("nothing to adopt: the log and the databases belong together");
    return ExitStatus::done;
  }
  say("adopted");
  return recover(actor_with(context, {}));
}

ExitStatus move_log(const Context& context, const std::string& directory, const Consent& consent) {
  Job job{context.config};
  say(detail::move_log(job, directory, operator_with(consent)) ? "moved" : "it was moved already");
  return recover(actor_with(context, {}));
}

ExitStatus acknowledge(const Actor& actor, const std::string& id) {
  Job job{actor.context.config};
  actor.tell_done("acknowledged " + to_string(detail::acknowledge(job, id, actor.person)));
  return ExitStatus::done;
}

ExitStatus rule(const Actor& actor, const std::set<std::string>& ids, Parked::Ruling ruling) {
  Job job{actor.context.config};
  rule_on_parked(job, ids, ruling, actor.person);
  actor.tell_done(fmt::format("recorded: the job will {} {}, now or when it next runs",
                              to_string(ruling), counted(ids.size(), "item", "items")));
  return ExitStatus::done;
}

ExitStatus end(const Actor& actor, const std::string& id) {
  Job job{actor.context.config};
  end_transaction(job, id, actor.person);
  actor.tell_done("ended the sessions of " + id);
  return ExitStatus::done;
}

ExitStatus prune(const Context& context, const PruneTargets& targets, const Consent& consent) {
  if (!targets.older_than && !targets.run) {
    throw Error{Errc::usage, "prune needs to be told what to forget",
                "add --older-than 90d, or --run NAME"};
  }
  Job job{context.config};
  const Pruned pruned = detail::prune(job, targets, operator_with(consent));
  say(fmt::format("pruned {} and {}", counted(pruned.keys, "once key", "once keys"),
                  counted(pruned.runs, "run", "runs")));
  return ExitStatus::done;
}

ExitStatus audit(const Context& context, Format format) {
  const auto trail = audit_trail(Job{context.config});
  if (format == Format::json) {
    say(serialize(json::object{{"entries", json_of(trail)}}));
    return ExitStatus::done;
  }
  for (const AuditEntry& entry : trail) {
    say(fmt::format("{} {}", iso_time(entry.time), entry.action));
    tell("  who   ", entry.who);
    tell("  what  ", entry.subject.empty() ? entry.detail : entry.subject + ": " + entry.detail);
    tell("  why   ", entry.reason.empty() ? "no reason was given" : entry.reason);
  }
  if (trail.empty()) {
    say("no operator's action is on record");
  }
  return ExitStatus::done;
}

}  // namespace xatm::cli
