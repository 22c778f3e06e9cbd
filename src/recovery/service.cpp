#include "recovery/service.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "recovery/anchors.hpp"
#include "recovery/events.hpp"
#include "recovery/failover.hpp"
#include "recovery/preflight.hpp"

namespace xatm::detail {
namespace {

constexpr Millis first_retry{25};
constexpr Millis slowest_retry{1000};

bool all_finished(const Scan& scan, const RecoveryReport& report) {
  return !report.is_stuck() &&
         !(needs_recovery(scan) && report.listings.size() < scan.visits.size());
}

/// A newer copy of the job may have added a resource, or a server may have turned read-only. The
/// dead must then wait, but this Manager can still finish its own transactions on the rest.
void overlook_absent_databases(Scan& scan) {
  if (!scan.mismatches.empty() &&
      std::all_of(scan.mismatches.begin(), scan.mismatches.end(), [](const auto& one) {
        return one.kind == Mismatch::Kind::removed_database || one.kind == Mismatch::Kind::replica;
      })) {
    scan.mismatches.clear();
    scan.owners.last_epoch = Epoch{};
  }
}

}  // namespace

RecoveryService::RecoveryService(Job& job, TransactionTable& transactions, Events& events,
                                 Meter& meter)
    : job_{job}, transactions_{transactions}, events_{events}, meter_{meter} {
  Scan scan = start();
  log_ = scan.log;
  const RecoveryReport report = recover_if_needed(job_, scan);
  publish(scan, report);
  const auto refuse_unless_outage = [&] {
    require_vouched_for(scan);
    for (const Visit& visit : scan.visits) {
      if (visit.error && (!is_outage(*visit.error) || visit.error->code() == Errc::log_full)) {
        throw Error{*visit.error};
      }
    }
  };
  refuse_unless_outage();
  require_fit_for_work(scan);  // only now, so that it has not stopped recovery
  lease_ = log_->open_epoch();
  enrol(scan);
  refuse_unless_outage();
  background_.emplace(all_finished(scan, report) ? job_.config().recovery_interval : first_retry,
                      [this] { return background_pass(); });
  reaper_.emplace(Periodic::until_woken, [this] {
    reap();
    return Periodic::until_woken;
  });
}

RecoveryService::~RecoveryService() {
  reaper_.reset();
  background_.reset();
  try {
    close();
  } catch (const std::exception&) {
    // The epoch then ends as it would in a crash, and the next recovery tidies up.
  }
}

Scan RecoveryService::start() {
  Scan scan = scan_job(job_);
  require_trust(job_, scan);
  preflight(job_, scan);
  const auto look_again = [&] {
    auto log = scan.log;
    scan = {};  // shelves the connections, for the next scan to use
    scan = scan_job(job_, std::move(log));
    require_trust(job_, scan);
  };
  if (scan.is_first_run()) {
    create_job(job_, scan);
    look_again();
  }
  if (!scan.state) {
    throw Error{Errc::log_io, "the log vanished as soon as it was made", "start the job again"};
  }
  if (plant_anchors(job_, scan)) {
    look_again();
  }
  return scan;
}

void RecoveryService::publish(const Scan& scan, const RecoveryReport& report) {
  for (const StepReport& step : report.steps) {
    if (!step.error) {
      meter_.count(&Metrics::recovered_branches);
    }
  }
  events_.report_pass(events_of(scan, report));
}

void RecoveryService::enrol(Scan& scan) {
  const Sequence issued = transactions_.snapshot(owner().epoch).issued;
  const bool worked_since = std::exchange(anchored_through_, issued) != issued;
  const LogState& known = *scan.state;
  const bool news = std::any_of(scan.visits.begin(), scan.visits.end(), [&](const Visit& visit) {
    return visit.is_identified() && is_news(known, visit.database(), visit.sighting.primary);
  });
  std::vector<Visit*> due;
  for (Visit& visit : scan.visits) {
    if (visit.is_identified() && (!visit.pool->database() || worked_since || news)) {
      due.push_back(&visit);
    }
  }
  raise_anchors(job_, *log_, known, owner().epoch, due);
  for (Visit* visit : due) {
    if (ResourcePool& pool = *visit->pool; !pool.database()) {
      visit->attempt([&] {
        pool.enrol(visit->database(), pool.participant().lock_space(*visit->connection));
      });
    }
  }
}

void RecoveryService::reap() {
  try {
    in_parallel(job_.pools().size(), [&](std::size_t index) {
      ResourcePool& pool = job_.pools()[index];
      if (const auto database = pool.database(); database && !pool.discarded().empty()) {
        end_sessions(pool, *pool.control(), *database, {{}, owner()}, Millis{0});
      }
    });
  } catch (const std::exception&) {
    // Recovery's own fence tries again, and reports.
  }
}

bool RecoveryService::has_own_work() {
  return transactions_.has_unfinished() ||
         std::any_of(job_.pools().begin(), job_.pools().end(),
                     [](const ResourcePool& pool) { return !pool.discarded().empty(); });
}

void RecoveryService::note_distrust(const Scan& scan) {
  // A resource that goes out of reach has not got its commits back.
  std::set<std::string> failed_over;
  for (const Visit& visit : scan.visits) {
    const std::string& name = visit.pool->name();
    if (scan.has_failover(name) || (visit.error && failed_over_.contains(name))) {
      failed_over.insert(name);
    }
  }
  failed_over_ = std::move(failed_over);
  const std::lock_guard lock{distrust_mutex_};
  if (scan.distrusts_log() || scan.has_failover()) {
    distrust_ = explain(job_, scan.mismatches);
  } else if (failed_over_.empty()) {
    distrust_.reset();
  }
}

bool RecoveryService::refresh() {
  const auto one_at_a_time = passes_.enter();
  const Owners::Own own = transactions_.snapshot(owner().epoch);
  Scan scan = scan_job(job_, log_, own);
  overlook_absent_databases(scan);
  note_distrust(scan);
  if (scan.has_failover()) {
    record_own_outcomes(job_, scan, transactions_);
  }
  require_trust(job_, scan);

  const RecoveryReport report =
      has_own_work() || needs_recovery(scan) ? recover(job_, scan) : RecoveryReport{};
  // Events first, so that whoever waits for a branch has heard of it by the time it wakes.
  publish(scan, report);
  transactions_.settle(own, report.listings);
  const bool planted = scan.owners.last_epoch != Epoch{} && plant_anchors(job_, scan);
  enrol(scan);
  return !planted && all_finished(scan, report) && !has_own_work();
}

Millis RecoveryService::background_pass() {
  try {
    if (refresh()) {
      retry_pause_ = {};
      return job_.config().recovery_interval;
    }
  } catch (const Error& error) {
    const auto one_at_a_time = passes_.enter();
    events_.report_pass({event_of(error)});
  } catch (const std::exception& error) {
    events_.report({Event::Kind::stuck, {}, {}, fmt::format("recovery failed: {}", error.what())});
  }
  retry_pause_ = std::clamp(retry_pause_ * 2, first_retry, slowest_retry);
  return std::min(retry_pause_, job_.config().recovery_interval);
}

std::optional<Error> RecoveryService::distrust() const {
  const std::lock_guard lock{distrust_mutex_};
  return distrust_;
}

void RecoveryService::require_trusted_log() {
  if (distrust()) {
    refresh();  // an operator may have put it right since the last pass
    if (const auto error = distrust()) {
      throw Error{*error};
    }
  }
}

void RecoveryService::require_no_failover() {
  if (may_have_failed_over(job_, *log_)) {
    refresh();
  }
  require_trusted_log();
}

std::unique_ptr<Connection> RecoveryService::connect(ResourcePool& pool) {
  auto connection = pool.connect();
  if (pool.config().read_only) {
    pool.participant().open_for_work(*connection, owner(), DatabaseId{});
    return connection;
  }
  // It was out of reach at the start, so recover it before giving it work. If it is new, the
  // first pass anchors it and the second enrols it.
  for (int pass = 0; pass < 2 && !pool.database(); ++pass) {
    refresh();
  }
  const auto database = pool.database();
  if (!database) {
    throw Error{Errc::unreachable,
                fmt::format("resource '{}' could not be checked against the log yet", pool.name()),
                "make every resource reachable; `xatm check` shows which is not"};
  }
  // A new primary must be on record before it gets work, or the next failover would be judged by
  // the standbys of the last.
  const auto is_on_record = [&] {
    const LogState known = log_->outline();
    const auto seen = verify_anchor(job_, *log_, known, pool, *connection).primary;
    const auto record = known.primaries.find(*database);
    return !seen || (record != known.primaries.end() && record->second.server == seen->server);
  };
  if (!is_on_record()) {
    refresh();
    if (!is_on_record()) {
      throw Error{Errc::unreachable,
                  fmt::format("the new primary of resource '{}' could not be put on record yet",
                              pool.name()),
                  "make sure that the old one takes no more connections, and try again"};
    }
  }
  pool.participant().open_for_work(*connection, owner(), *database);
  return connection;
}

void RecoveryService::close() {
  if (distrust()) {
    return;
  }
  const LogState known = log_->outline();
  std::vector<Visit> visits(job_.pools().size());
  in_parallel(visits.size(), [&](std::size_t index) {
    Visit& visit = visits[index];
    visit.pool = &job_.pools()[index];
    if (visit.pool->database()) {
      visit.attempt([&] {  // an anchor that stays behind only proves less
        visit.connection = visit.pool->control();
        visit.sighting = verify_anchor(job_, *log_, known, *visit.pool, *visit.connection);
      });
    }
  });
  std::vector<Visit*> verified;
  for (Visit& visit : visits) {
    if (visit.is_identified()) {
      verified.push_back(&visit);
    }
  }
  raise_anchors(job_, *log_, known, owner().epoch, verified);
  if (!has_own_work()) {
    static_cast<void>(log_->end_epoch(owner().epoch));
  }
}

}  // namespace xatm::detail
