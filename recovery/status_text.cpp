#include <fmt/format.h>

#include "output.hpp"
#include "status_views.hpp"

namespace xatm::cli {
namespace {

using namespace detail;
using Basis = Ruling::Basis;
using State = BranchStatus::State;
using Next = TransactionStatus::Next;

constexpr std::size_t blocked_lines = 5;

std::string lead(std::string_view name) { return fmt::format("  {:<10}", name); }
void field(std::string_view name, std::string_view prose) { tell(lead(name), prose); }

void heading(std::string_view title) {
  say("");
  say(title);
}

std::string label_text(const std::string& label) {
  return label.empty() ? "none" : '"' + label + '"';
}

std::string label_text(const TransactionStatus& transaction) {
  if (transaction.label) {
    return label_text(*transaction.label);
  }
  // To say of a lost log that nothing was logged would be to argue for a rollback.
  const Basis basis = transaction.ruling.basis;
  return basis == Basis::unproved || basis == Basis::resolved
             ? "unknown, because the right log is not here to say"
             : "unknown, because nothing was logged";
}

std::string age_text(const TransactionStatus& transaction) {
  if (transaction.since) {
    return span_text(seconds_since(*transaction.since));
  }
  return transaction.process ? fmt::format("unknown; its owner started {} ago",
                                           span_text(seconds_since(transaction.process->started)))
                             : "unknown";
}

std::string owner_text(const TransactionStatus& transaction) {
  const std::string who =
      transaction.process
          ? fmt::format("pid {} on {}", transaction.process->pid, transaction.process->host)
          : "a process that is not on record";
  switch (transaction.owner) {
    case Liveness::alive: return who + ", alive";
    case Liveness::dead: return who + ", dead";
    case Liveness::connected: return who + ", perhaps alive: it still has sessions";
    default: return who + ", with no session left";
  }
}

void print_branch(const BranchStatus& branch, const Ruling& ruling) {
  std::string_view state = branch.state == State::prepared ? "prepared" : "unreachable";
  if (branch.state == State::absent) {
    state =
        ruling.basis == Basis::logged ? "finished" : "not prepared (it has ended, or never was)";
  }
  field("branch", fmt::format("{}: {}", branch.resource, state));
  for (std::size_t index = 0; index < std::min(branch.blocks.size(), blocked_lines); ++index) {
    const BlockedSession& blocked = branch.blocks[index];
    tell(lead("") + "  ",
         fmt::format("blocks session {} ({}), waiting {}{}", raw(blocked.session), blocked.user,
                     span_text(blocked.waited.count()),
                     blocked.certainty == BlockedSession::Certainty::guessed
                         ? " (a guess: the server does not say which prepared branch)"
                         : ""));
  }
  if (branch.blocks.size() > blocked_lines) {
    tell(lead("") + "  ", fmt::format("and {} more", branch.blocks.size() - blocked_lines));
  }
}

void print_transaction(const TransactionStatus& transaction, const Context& context) {
  heading(to_string(transaction.id));
  field("label", label_text(transaction));
  field("age", age_text(transaction));
  field("owner", owner_text(transaction));
  field("decision",
        fmt::format("{}: {}", decision_name(transaction.ruling), evidence_of(transaction)));
  for (const BranchStatus& branch : transaction.branches) {
    print_branch(branch, transaction.ruling);
  }
  if (transaction.next == Next::recover) {
    say(lead("next") + next_command(transaction, context));
    return;
  }
  field("next", transaction.next == Next::wait
                    ? "wait for its owner, or end that process; then:"
                    : "put the right log and databases back; failing that:");
  if (transaction.next != Next::resolve) {
    say(lead("") + next_command(transaction, context));
    return;
  }
  // A line for each choice, so that whichever is pasted into a shell means what it says.
  const std::string resolve = next_command(transaction, context);
  say(lead("  either") + resolve + " --commit");
  say(lead("  or") + resolve + " --rollback");
}

void print_error(const Error& error) {
  field("problem", error.cause());
  field("to do", error.remedy());
}

void print_run(const std::string& name, const BatchRecord& run) {
  heading(fmt::format("run \"{}\" is unfinished", name));
  field("progress", fmt::format("{} of {} items done; the last, {} ago", run.done, run.total,
                                span_text(seconds_since(run.advanced))));
  field("next", "unless it is running, run the job again with the same input");
}

void print_parked(const FlexStatus& parked, const Context& context) {
  for (const ParkedItem& item : parked.listed) {
    const Parked& work = item.work;
    heading(item.id + " is parked");
    field("what", fmt::format("{} \"{}\"", to_string(work.pattern), work.name));
    field("label", label_text(work.label));
    field("when", fmt::format("{}, after {}", iso_time(work.time),
                              counted(work.attempts, "attempt", "attempts")));
    field("why", work.reason);
    if (work.ruling != Parked::Ruling::none) {
      field("next", fmt::format("an operator chose to {} it; start the job, unless it is running",
                                to_string(work.ruling)));
      continue;
    }
    field("next", "remove the cause and retry it, or put the data right and dismiss it:");
    say(lead("  either") + ruling_command(item, Parked::Ruling::retry, context));
    say(lead("  or") + ruling_command(item, Parked::Ruling::dismiss, context));
  }
  if (const std::size_t rest = parked.waiting + parked.ruled - parked.listed.size(); rest > 0) {
    heading(fmt::format("and {} more parked, which are listed as these are dealt with", rest));
  }
}

std::string once_text(const OnceStatus& once) {
  if (once.record) {
    return fmt::format("already done, at {}, by {}", iso_time(once.record->time),
                       once.record->transaction);
  }
  return once.state == OnceStatus::State::not_done ? "not done"
                                                   : "unknown, for want of a trusted log";
}

std::string summary(const Status& status) {
  if (!status.refusals.empty()) {
    return exit_status_of(status) == ExitStatus::needs_person
               ? "a person must decide: see REFUSED above"
               : "the configuration is wrong: see REFUSED above";
  }
  switch (exit_status_of(status)) {
    case ExitStatus::done:
      return status.unfinished_runs.empty() && status.flex.open_runs == 0
                 ? "clean: nothing is unfinished"
                 : "clean: no transaction is unfinished";
    case ExitStatus::needs_person:
      return status.incidents.empty() && status.flex.waiting > 0
                 ? flex_summary(status.flex)
                 : "a person must decide: see \"needs a person\" above";
    default:
      if (status.transactions.empty() && exit_status_of(status.flex) != ExitStatus::done) {
        return flex_summary(status.flex);
      }
      return status.transactions.empty()
                 ? "not known to be clean: a resource could not be read"
                 : counted(status.transactions.size(), "transaction is", "transactions are") +
                       " unfinished";
  }
}

}  // namespace

void print_text(const Status& status, const Context& context) {
  say(fmt::format("job {}, log {}", status.job, status.log.string()));
  for (const Error& refusal : status.refusals) {
    heading("REFUSED: nothing will be recovered or started");
    print_error(refusal);
  }
  if (!status.refusals.empty() && status.refusals.front().code() == Errc::wrong_log) {
    field("way out",
          status.transactions.empty()
              ? "if the right log is gone for good:"
              : "if the right log is gone for good, resolve each transaction below, then:");
    say(lead("") + context.program + " adopt");
  }
  for (const ResourceStatus& resource : status.resources) {
    if (resource.error && resource.error->code() != Errc::wrong_database) {
      heading(fmt::format("resource '{}' is unreachable, and may hold more", resource.name));
      print_error(*resource.error);
    } else if (resource.waits_error) {
      heading(fmt::format("sessions blocked on '{}' are not shown", resource.name));
      print_error(*resource.waits_error);
    }
  }
  for (const TransactionStatus& transaction : status.transactions) {
    print_transaction(transaction, context);
  }
  for (const IncidentStatus& mixed : status.incidents) {
    heading(to_string(mixed.id) + " needs a person");
    field("label", label_text(mixed.incident.label));
    field("when", iso_time(mixed.incident.time));
    field("what", mixed.incident.detail);
    field("next",
          mixed.incident.kind == Incident::Kind::reply_lost
              ? "see in that database whether the work committed, and repeat it if not; then:"
              : "compare the databases and put the data right; then:");
    say(lead("") + next_command(mixed, context));
  }
  print_parked(status.flex, context);
  if (status.flex.open_runs > 0) {
    heading(
        counted(status.flex.open_runs, "saga, TCC or undo run is", "sagas, TCCs or undo runs are") +
        " unfinished");
    field("next", "unless it is running, start the job: only it can finish them");
  }
  for (const auto& [name, run] : status.unfinished_runs) {
    print_run(name, run);
  }
  if (status.once) {
    heading(fmt::format("once key \"{}\"", status.once->key));
    tell("  ", once_text(*status.once));
  }
  if (!status.foreign.empty()) {
    heading("Other managers' branches, which xatm never touches:");
  }
  for (const ForeignBranch& branch : status.foreign) {
    say(fmt::format("  on '{}': {}", branch.resource, branch.name));
    say("    in SQL: " + branch.literal);
  }
  heading(summary(status));
}

}  // namespace xatm::cli
