#include "flex/workflow/reconciler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "base/text.hpp"
#include "extension/services.hpp"
#include "flex/parking.hpp"

namespace xatm::detail {
namespace {

/// Half the pool at most, so that runs that are stuck leave connections for the job's callers.
std::size_t attempts_at_once(const Config& config) {
  return std::clamp<std::size_t>(config.pool_size / 2, 1, 16);
}

Deadline steady_time(Timestamp when) {
  return Clock::now() + std::clamp<Timestamp::duration>(when - wall_time(), {}, longest_wait);
}

bool is_handling_outage() {
  try {
    throw;
  } catch (const RunOutage&) {
    return true;
  } catch (const Error& error) {
    return is_out_of_service(error);
  } catch (...) {
    return false;
  }
}

}  // namespace

Reconciler::Reconciler(const Services& services, RunPattern& pattern, const flex::Retry& retry)
    : services_{services},
      pattern_{pattern},
      lease_{services.membership().open_epoch()},
      state_machine_{pattern, retry, lease_.owner.epoch},
      scheduler_{attempts_at_once(services.config()), [this](const TxId& id) { attend(id); }} {
  pruner_.emplace(Periodic::until_woken, [this] {
    try {
      prune();
    } catch (const std::exception&) {
      // Rows that stay only take room, and the next survey asks again.
    }
    return Periodic::until_woken;
  });
  // Nothing tells of another process's death, or of a ruling, so the log is read now and then.
  surveyor_.emplace(Millis::zero(), [this] {
    background_survey();
    return services_.config().recovery_interval;
  });
}

Reconciler::~Reconciler() {
  surveyor_.reset();
  scheduler_.stop();
  pruner_.reset();
  // This also flushes the endings that were deferred. If it fails, the epoch ends as in a crash.
  static_cast<void>(services_.membership().end_epoch(owner().epoch));
}

TxId Reconciler::hold() {
  const std::lock_guard lock{mutex_};
  if (issued_ == last_possible_sequence) {
    throw Error{Errc::limit, "this object has used up its run numbers", "make a new one"};
  }
  issued_ = successor(issued_);
  held_.insert(held_.end(), issued_);
  return {owner(), issued_};
}

void Reconciler::watch(const TxId& id, Timestamp when) { scheduler_.add(id, steady_time(when)); }

void Reconciler::let_go(const TxId& id, std::optional<Timestamp> again) {
  scheduler_.remove(id);
  {
    const std::lock_guard lock{mutex_};
    held_.erase(id.sequence);
  }
  if (again) {
    watch(id, *again);
  }
}

Standing Reconciler::standing(const TxId& id, const StoredRun& run) const {
  {
    const std::lock_guard lock{mutex_};
    if (id.owner == owner() && held_.contains(id.sequence)) {
      return Standing::helper;
    }
  }
  return run.owner != owner().epoch && services_.membership().is_alive(run.owner) ? Standing::helper
                                                                                  : Standing::owner;
}

Verdict Reconciler::amend(const TxId& id, const Rule& rule) {
  services_.require_trusted_log();
  Verdict verdict;
  services_.records().write([&](Records& records) {
    if (auto run = find_run(records, id)) {
      verdict = rule(records, std::move(*run));
      if (verdict.next == Verdict::Next::carry_out) {
        records.touch();  // the direction may be one that another's failed flush left behind
      }
    }
  });
  if (verdict.parked) {
    announce_parked(services_, to_string(id), *verdict.parked);
  }
  return verdict;
}

Verdict Reconciler::amend_unless_taken(const TxId& id, Epoch from, const Rule& rule) {
  return amend(id, [&](Records& records, StoredRun run) {
    return run.owner == from ? rule(records, std::move(run))
                             : Verdict{Verdict::Next::nothing, std::move(run)};
  });
}

Verdict Reconciler::record_fault(const TxId& id, Epoch from, StateMachine::Prospect prospect) {
  const std::string fault = current_fault();
  Verdict verdict = amend_unless_taken(id, from, [&](Records& records, StoredRun run) {
    return state_machine_.fail(records, id, std::move(run), fault, prospect);
  });
  if (verdict.next == Verdict::Next::wait && verdict.run->attempts == 1) {
    report_stuck(id, *verdict.run);
  }
  return verdict;
}

Verdict Reconciler::record_outage(const TxId& id, Epoch from, std::size_t earlier) {
  const std::string fault = current_fault();
  Verdict verdict = amend_unless_taken(id, from, [&](Records& records, StoredRun run) {
    return state_machine_.postpone(records, id, std::move(run), fault, earlier + 1);
  });
  if (verdict.next == Verdict::Next::wait) {
    if (earlier == 0) {
      report_stuck(id, *verdict.run);
    }
    const std::lock_guard lock{mutex_};
    outages_[id] = earlier + 1;
  }
  return verdict;
}

std::size_t Reconciler::take_outages(const TxId& id) {
  const std::lock_guard lock{mutex_};
  const auto entry = outages_.extract(id);
  return entry ? entry.mapped() : 0;
}

void Reconciler::report_stuck(const TxId& id, const StoredRun& run) {
  services_.report({Event::Kind::stuck,
                    to_string(id),
                    {},
                    fmt::format("'{}' will be tried again: {}", run.name, printable(run.fault))});
}

// The deletion is only tidying. If a crash undoes it, the next attempt finds every step done, since
// nothing is pruned before the deletion is durable. It is queued before the run is let go, so the
// write in which the background would take the run up no longer finds it.
flex::Outcome Reconciler::conclude(const TxId& id, const StoredRun& run, RunEnd end) {
  flex::Outcome outcome{flex::Outcome::State::done, to_string(id)};
  if (end == RunEnd::undone) {
    outcome.state = flex::Outcome::State::undone;
    outcome.reason = run.reason;
  }
  services_.records().defer(
      [id, once = run.once, outcome](Records& records) { end_run(records, id, once, outcome); });
  has_litter_ = true;
  return outcome;
}

Reconciler::Progress Reconciler::follow(const TxId& id, Verdict verdict, Standing standing) {
  while (verdict.next == Verdict::Next::carry_out) {
    const Epoch from = verdict.run->owner;
    if (standing == Standing::owner && from != owner().epoch) {
      break;
    }
    const std::size_t outages = take_outages(id);
    std::optional<RunEnd> end;
    try {
      end = pattern_.carry_out(id, *verdict.run);
    } catch (const RunRefused& refusal) {
      verdict = amend_unless_taken(id, from, [&](Records& records, StoredRun run) {
        return StateMachine::turn(records, id, std::move(run), RunPhase::backward, refusal.turn());
      });
    } catch (const RunStuck&) {
      verdict = record_fault(id, from, StateMachine::Prospect::hopeless);
    } catch (...) {
      verdict = is_handling_outage() ? record_outage(id, from, outages)
                                     : record_fault(id, from, StateMachine::Prospect::may_pass);
    }
    if (end && standing == Standing::owner) {
      return {conclude(id, *verdict.run, *end)};
    }
    if (end) {
      verdict = amend_unless_taken(id, from, [&](Records& records, StoredRun run) {
        return StateMachine::release(records, id, std::move(run));
      });
    }
  }
  // A hosted log's run can also be gone because another has finished it, either way.
  if (!verdict.run && services_.membership().dead_can_return()) {
    return {{flex::Outcome::State::pending, to_string(id), std::string{run_taken_over}}};
  }
  if (!verdict.run) {
    return {{flex::Outcome::State::dismissed, to_string(id), "an operator has dismissed it"}};
  }
  return {outcome_so_far(id, *verdict.run),
          verdict.next == Verdict::Next::wait ? std::optional{verdict.run->due} : std::nullopt};
}

void Reconciler::attend(const TxId& id) noexcept {
  try {
    Standing ours = Standing::helper;
    Verdict verdict = amend(id, [&](Records& records, StoredRun run) {
      ours = standing(id, run);
      Verdict taken = state_machine_.take_up(records, id, std::move(run), ours);
      if (!taken.run) {
        has_litter_ = true;
      }
      return taken;
    });
    if (const auto again = follow(id, std::move(verdict), ours).again) {
      watch(id, *again);
    }
  } catch (const std::exception&) {
    report_trouble();  // the record stays, so the next survey finds the run again
  }
}

void Reconciler::report_trouble() noexcept {
  try {
    const std::string trouble = current_fault();
    {
      const std::lock_guard lock{mutex_};
      if (std::exchange(trouble_, trouble) == trouble) {
        return;
      }
    }
    services_.report({Event::Kind::log_failed, {}, {}, trouble});
  } catch (const std::exception&) {
    // Out of memory.
  }
}

// A read is enough here: it only says what to look at, and attend() looks again inside a write.
Reconciler::Tally Reconciler::survey() {
  // A run that we cannot drive is parked only after those who can have had time to take it.
  const Millis grace = 2 * services_.config().recovery_interval;
  Tally tally;
  const std::size_t newer = services_.records().read([&](const Records& records) {
    return visit_runs(records, [&](const TxId& id, const StoredRun& run) {
      const Standing ours = standing(id, run);
      const auto due = state_machine_.due(records, id, run, ours);
      if (due) {
        const bool dismissed = ruling_on(records, id, run) == Parked::Ruling::dismiss;
        watch(id,
              pattern_.objection(run) && !dismissed ? std::max(*due, wall_time()) + grace : *due);
      }
      if (ours == Standing::owner) {
        ++tally.unfinished;
        tally.moving += due ? 1U : 0U;
      }
    });
  });
  if (newer > 0) {
    throw Error{Errc::newer_format, "the log holds runs that a later release of xatm recorded",
                "finish them with that release; all others go on"};
  }
  return tally;
}

void Reconciler::background_survey() noexcept {
  try {
    survey();
  } catch (const std::exception&) {
    report_trouble();
  }
  if (has_litter_) {
    pruner_->wake();
  }
}

void Reconciler::prune() {
  const std::lock_guard one_at_a_time{prune_mutex_};
  if (!has_litter_.exchange(false)) {
    return;
  }
  try {
    services_.require_trusted_log();
    pattern_.prune([this](const std::vector<TxId>& ids) {
      std::vector<TxId> over;
      // A read could miss a run that has begun, or see an ending that a crash will undo.
      services_.records().write([&](Records& records) {
        std::copy_if(ids.begin(), ids.end(), std::back_inserter(over),
                     [&](const TxId& id) { return !has_run(records, id); });
        if (!over.empty()) {
          records.touch();
        }
      });
      return over;
    });
  } catch (...) {
    has_litter_ = true;
    throw;
  }
}

std::size_t Reconciler::reconcile(Millis patience) {
  const Deadline deadline = Clock::now() + std::clamp<Millis>(patience, {}, longest_wait);
  Tally tally;
  for (Millis pause{1};; pause = std::min(pause * 2, Millis{50})) {
    services_.records().write([](Records&) {});  // makes the deferred endings
    const Deadline start = Clock::now();
    tally = survey();
    const Deadline now = Clock::now();
    if (tally.moving == 0 || now >= deadline) {
      break;
    }
    // However long the backlog, watching it takes only a small share of the time.
    std::this_thread::sleep_until(std::min(deadline, now + pause + 10 * (now - start)));
  }
  try {
    has_litter_ = true;
    prune();
  } catch (const std::exception&) {
    // As in the background.
  }
  return tally.unfinished;
}

}  // namespace xatm::detail
