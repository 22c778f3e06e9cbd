#include <fmt/format.h>

#include "admin/intervention.hpp"
#include "log/sql/sql_location.hpp"

// The old log is marked first, and the new one appears whole afterwards, so at no moment can both
// be used. After a crash between the two neither can, until the move is run again.

namespace xatm::detail {
namespace {

void refuse_running_job(const Owners& owners) {
  if (!owners.alive.empty()) {
    throw Refused{"the job is still running on the old log", "stop every copy of it"};
  }
}

/// Throws unless the old log is the job's current one, or was until this move began.
void require_movable(const Job& old_job, Scan& scan, const std::string& mark) {
  if (scan.state && scan.state->header.outdated == mark) {
    std::erase_if(scan.mismatches,
                  [&](const Mismatch& mismatch) { return mismatch.expected == mark; });
  }
  require_trust(old_job, scan);
  require_reached(scan);
  if (!scan.state) {
    throw Error{Errc::usage, fmt::format("there is no log at {}", old_job.log().name()),
                "correct --from; a job that has never run needs no move"};
  }
  refuse_running_job(scan.owners);
}

void retire_log(Log& log, const std::string& mark, const AuditEntry& entry) {
  log.write([&](Records& records) {
    // Under the write lock, which a job that is starting needs too.
    LogState state = log.state(records);
    refuse_running_job(log.owners(state));
    if (state.header.outdated) {
      throw outdated_log(*state.header.outdated);
    }
    state.header.outdated = mark;
    write_header(records, state.header);
    put_audit(records, entry);
  });
}

void copy_log(const Log& from, const SqlLocation& to) {
  from.read([&](const Records& source) {
    source.verify();
    to.new_store()->create(source.writes(), [&](Records& copy) {
      source.scan("A", [&](Records::Entry entry) {
        copy.put(entry.key, entry.value);
        return Records::Visit::next;
      });
      LogHeader header = read_header(source);
      header.file = {};
      header.outdated.reset();
      write_header(copy, header);
    });
    return true;
  });
}

}  // namespace

bool move_log(Job& job, const std::filesystem::path& directory, const Operator& person) {
  const auto* target = dynamic_cast<const SqlLocation*>(&job.log());
  Config old_config = job.config();
  old_config.log = directory;
  Job old_job{old_config, job.platform()};
  if (target == nullptr || old_job.log().resource()) {
    throw Error{
        Errc::usage, "a log moves from a directory into a resource",
        "set log = \"resource://NAME\" in the configuration, and give --from the directory"};
  }
  const std::string place = target->name();
  const std::string mark = fmt::format("the log at {}, to which this one was moved", place);
  if (target->is_occupied()) {
    const auto old_log = old_job.log().open();
    if (old_log && old_log->outline().header.outdated == mark) {
      return false;
    }
    throw Refused{fmt::format("this job already has a log at {}", place),
                  "run `xatm status` with each configuration, to see which log is the current one"};
  }

  Scan scan = scan_job(old_job);
  require_movable(old_job, scan, mark);
  target->connections().rehearse();
  const std::string source = old_job.log().name();
  person.confirm(
      {fmt::format("The log at {} is copied to {}, with its keys, progress and audit trail.",
                   source, place),
       "The old one is refused from then on, so every copy of the job needs the new "
       "configuration."});
  target->connections().create_table();
  if (!scan.state->header.outdated) {
    close_epochs(old_job, scan);  // takes in what operators have resolved
    retire_log(*scan.log, mark,
               person.entry("move", {}, fmt::format("from {} to {}", source, place)));
  }
  copy_log(*scan.log, *target);
  return true;
}

}  // namespace xatm::detail
