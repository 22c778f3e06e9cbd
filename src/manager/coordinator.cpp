#include "manager/coordinator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manager/anchoring.hpp"
#include "manager/failover.hpp"
#include "manager/preflight.hpp"

namespace xatm::detail {
namespace {

constexpr Millis first_retry{25};
constexpr Millis slowest_retry{1000};

bool all_finished(const Inspection& inspection, const RecoveryReport& report) {
  return !report.is_stuck() &&
         !(needs_recovery(inspection) && report.scans.size() < inspection.visits.size());
}

/// A newer copy of the job may have added a resource, or a server may have turned read-only. The
/// dead must then wait, but this Manager can still finish its own transactions on the rest.
void overlook_absent_databases(Inspection& inspection) {
  if (!inspection.mismatches.empty() &&
      std::all_of(inspection.mismatches.begin(), inspection.mismatches.end(), [](const auto& one) {
        return one.kind == Mismatch::Kind::removed_database || one.kind == Mismatch::Kind::replica;
      })) {
    inspection.mismatches.clear();
    inspection.owners.last_epoch = Epoch{};
  }
}

}  // namespace

Coordinator::Coordinator(const Config& config, EventSink sink)
    : job_{config}, events_{std::move(sink)}, turnstile_{config.pool_size} {
  Inspection inspection = start();
  log_ = inspection.log;
  const RecoveryReport report =
      needs_recovery(inspection) ? recover(job_, inspection) : RecoveryReport{};
  publish(inspection, report);
  const auto refuse_unless_outage = [&] {
    require_witness(inspection);
    for (const Visit& visit : inspection.visits) {
      if (visit.error && (!is_outage(*visit.error) || visit.error->code() == Errc::log_full)) {
        throw Error{*visit.error};
      }
    }
  };
  refuse_unless_outage();
  require_fit_for_work(inspection);  // only now, so that it has not stopped recovery
  lease_ = log_->open_epoch();
  enrol(inspection);
  refuse_unless_outage();
  background_.emplace(all_finished(inspection, report) ? config.recovery_interval : first_retry,
                      [this] { return background_pass(); });
  reaper_.emplace(Periodic::until_woken, [this] {
    reap();
    return Periodic::until_woken;
  });
  deadlocks_.emplace(job_, *log_, owner().epoch, [this] { end_cut_sessions(); });
}

Coordinator::~Coordinator() {
  job_.finish_connecting();
  late_replies_.finish();
  if (late_replies_.has_failed()) {  // it gets the time that a caller who waited would have given
    static_cast<void>(in_flight_.await_all(config().finish_timeout));
  }
  deadlocks_.reset();
  reaper_.reset();
  background_.reset();
  try {
    close();
  } catch (const std::exception&) {
    // The epoch then ends as it would in a crash, and the next recovery tidies up.
  }
}

Inspection Coordinator::start() {
  Inspection inspection = inspect(job_);
  require_trust(job_, inspection);
  preflight(job_, inspection);
  const auto look_again = [&] {
    auto log = inspection.log;
    inspection = {};  // shelves the connections, for the next inspection to use
    inspection = inspect(job_, std::move(log));
    require_trust(job_, inspection);
  };
  if (inspection.is_first_run()) {
    require_fit_for_work(inspection);
    create_job(job_, inspection);
    look_again();
  }
  if (!inspection.state) {
    throw Error{Errc::log_io, "the log vanished as soon as it was made", "start the job again"};
  }
  if (plant_anchors(job_, inspection)) {
    look_again();
  }
  return inspection;
}

void Coordinator::publish(const Inspection& inspection, const RecoveryReport& report) {
  for (const StepReport& step : report.steps) {
    if (!step.error) {
      meter_.count(&Metrics::recovered_branches);
    }
  }
  events_.report_pass(events_of(inspection, report));
}

void Coordinator::enrol(Inspection& inspection) {
  const Sequence issued = in_flight_.snapshot(owner().epoch).issued;
  const bool worked_since = std::exchange(anchored_through_, issued) != issued;
  const LogState& known = *inspection.state;
  const bool news =
      std::any_of(inspection.visits.begin(), inspection.visits.end(), [&](const Visit& visit) {
        return visit.is_anchored() && is_news(known, visit.database(), visit.sighting.primary);
      });
  std::vector<Visit*> due;
  for (Visit& visit : inspection.visits) {
    if (visit.is_anchored() && (!visit.site->database() || worked_since || news)) {
      due.push_back(&visit);
    }
  }
  raise_anchors(job_, *log_, known, owner().epoch, due);
  for (Visit* visit : due) {
    if (Site& site = *visit->site; !site.database()) {
      visit->attempt(
          [&] { site.enrol(visit->database(), site.driver().lock_space(*visit->connection)); });
    }
  }
}

void Coordinator::reap() {
  try {
    in_parallel(job_.sites().size(), [&](std::size_t index) {
      Site& site = job_.sites()[index];
      if (const auto database = site.database(); database && !site.discarded().empty()) {
        end_sessions(site, *site.control(), *database, {{}, owner()}, Millis{0});
      }
    });
  } catch (const std::exception&) {
    // Recovery's own fence tries again, and reports.
  }
}

bool Coordinator::has_own_work() {
  return in_flight_.has_unfinished() ||
         std::any_of(job_.sites().begin(), job_.sites().end(),
                     [](const Site& site) { return !site.discarded().empty(); });
}

void Coordinator::note_distrust(const Inspection& inspection) {
  // A resource that goes out of reach has not got its commits back.
  std::set<std::string> failed_over;
  for (const Visit& visit : inspection.visits) {
    const std::string& name = visit.site->name();
    if (inspection.has_failover(name) || (visit.error && failed_over_.contains(name))) {
      failed_over.insert(name);
    }
  }
  failed_over_ = std::move(failed_over);
  const std::lock_guard lock{distrust_mutex_};
  if (inspection.distrusts_log() || inspection.has_failover()) {
    distrust_ = explain(job_, inspection.mismatches);
  } else if (failed_over_.empty()) {
    distrust_.reset();
  }
}

bool Coordinator::refresh() {
  const std::lock_guard one_at_a_time{pass_mutex_};
  const Owners::Own own = in_flight_.snapshot(owner().epoch);
  Inspection inspection = inspect(job_, log_, own);
  overlook_absent_databases(inspection);
  note_distrust(inspection);
  if (inspection.has_failover()) {
    record_own_outcomes(job_, inspection, in_flight_);
  }
  require_trust(job_, inspection);

  const RecoveryReport report =
      has_own_work() || needs_recovery(inspection) ? recover(job_, inspection) : RecoveryReport{};
  // Events first, so that whoever waits for a branch has heard of it by the time it wakes.
  publish(inspection, report);
  in_flight_.settle(own, report.scans);
  const bool planted = inspection.owners.last_epoch != Epoch{} && plant_anchors(job_, inspection);
  enrol(inspection);
  return !planted && all_finished(inspection, report) && !has_own_work();
}

Millis Coordinator::background_pass() {
  try {
    if (refresh()) {
      retry_pause_ = {};
      return config().recovery_interval;
    }
  } catch (const Error& error) {
    const std::lock_guard one_at_a_time{pass_mutex_};
    events_.report_pass({event_of(error)});
  } catch (const std::exception& error) {
    events_.report({Event::Kind::stuck, {}, {}, fmt::format("recovery failed: {}", error.what())});
  }
  retry_pause_ = std::clamp(retry_pause_ * 2, first_retry, slowest_retry);
  return std::min(retry_pause_, config().recovery_interval);
}

std::optional<Error> Coordinator::distrust() const {
  const std::lock_guard lock{distrust_mutex_};
  return distrust_;
}

void Coordinator::require_trusted_log() {
  if (distrust()) {
    refresh();  // an operator may have put it right since the last pass
    if (const auto error = distrust()) {
      throw Error{*error};
    }
  }
}

void Coordinator::require_no_failover() {
  if (may_have_failed_over(job_, *log_)) {
    refresh();
  }
  require_trusted_log();
}

Turnstile::Turn Coordinator::take_turn(Deadline deadline) {
  auto turn = turnstile_.enter(std::min(deadline, Clock::now() + config().pool_timeout));
  if (!turn) {
    throw Error{Errc::pool_exhausted,
                fmt::format("all {} pooled connections stayed in use for {}", config().pool_size,
                            format_duration(config().pool_timeout)),
                "raise pool_size or pool_timeout, or end one transaction before the next begins"};
  }
  return turn;
}

std::unique_ptr<Connection> Coordinator::connect(Site& site) {
  auto connection = site.connect();
  // It was out of reach at the start, so recover it before giving it work. If it is new, the
  // first pass anchors it and the second enrols it.
  for (int pass = 0; pass < 2 && !site.database(); ++pass) {
    refresh();
  }
  const auto database = site.database();
  if (!database) {
    throw Error{Errc::unreachable,
                fmt::format("resource '{}' could not be checked against the log yet", site.name()),
                "make every resource reachable; `xatm check` shows which is not"};
  }
  // A new primary must be on record before it gets work, or the next failover would be judged by
  // the standbys of the last.
  const auto is_on_record = [&] {
    const LogState known = log_->outline();
    const auto seen = verify_anchor(job_, *log_, known, site, *connection).primary;
    const auto record = known.primaries.find(*database);
    return !seen || (record != known.primaries.end() && record->second.server == seen->server);
  };
  if (!is_on_record()) {
    refresh();
    if (!is_on_record()) {
      throw Error{Errc::unreachable,
                  fmt::format("the new primary of resource '{}' could not be put on record yet",
                              site.name()),
                  "make sure that the old one takes no more connections, and try again"};
    }
  }
  site.driver().open_for_work(*connection, owner(), *database);
  return connection;
}

void Coordinator::close() {
  if (distrust()) {
    return;
  }
  const LogState known = log_->outline();
  std::vector<Visit> visits(job_.sites().size());
  in_parallel(visits.size(), [&](std::size_t index) {
    Visit& visit = visits[index];
    visit.site = &job_.sites()[index];
    if (visit.site->database()) {
      visit.attempt([&] {  // an anchor that stays behind only proves less
        visit.connection = visit.site->control();
        visit.sighting = verify_anchor(job_, *log_, known, *visit.site, *visit.connection);
      });
    }
  });
  std::vector<Visit*> verified;
  for (Visit& visit : visits) {
    if (visit.is_anchored()) {
      verified.push_back(&visit);
    }
  }
  raise_anchors(job_, *log_, known, owner().epoch, verified);
  if (!has_own_work()) {
    static_cast<void>(log_->end_epoch(owner().epoch));
  }
}

}  // namespace xatm::detail
