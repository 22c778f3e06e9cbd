#include "lessons/blocking/episode.hpp"

#include <algorithm>

#include "harness/cpu.hpp"
#include "harness/stop.hpp"
#include "lessons/blocking/coordinator.hpp"

namespace xatm::bench::blocking {
namespace {

constexpr Milliseconds crash_audit_pause{4};

/// Nothing remembers a transfer of local commits, so a person has to finish it.
void credit_by_hand(const Bank& bank) {
  Session session{bank.direct().postgres};
  session.prepare(bank.legs().at(1).sql);
  session.execute(doomed_transfer.cents, doomed_transfer.to);
}

void free_locks(const Bank& bank) {
  Manager manager{bank.config()};
  flex::UndoLog{manager}.reconcile(std::chrono::seconds{1});
}

}  // namespace

std::size_t Episode::blocked_at(Instant instant) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      waits, [&](const Wait& wait) { return wait.from <= instant && instant < wait.to; }));
}

std::int64_t Episode::missing_cents_at(Instant instant) const {
  const auto next = std::ranges::upper_bound(audits, instant, {}, &Audit::ended);
  return (next == audits.begin() ? *next : *std::prev(next)).missing_cents;
}

Milliseconds Episode::longest_wait() const {
  Milliseconds longest{};
  for (const Wait& wait : waits) {
    if (wait.from <= restarted && restarted < wait.to) {
      longest = std::max<Milliseconds>(longest, wait.to - std::max(wait.from, killed));
    }
  }
  return longest;
}

Milliseconds Episode::exposed() const {
  const Durations stretches = wrong_stretches(audits);
  return Milliseconds{stretches.mean_ms() * static_cast<double>(stretches.size())};
}

Episode stage_crash(const Crash& crash, const Plan& plan, const Servers& servers, Bank& bank) {
  Victim coordinator = start_doomed_job(crash, bank, doomed_transfer);  // before any thread
  std::unique_ptr<Contestant> job;  // outlives the bystanders, who may be waiting for its recovery
  Books books{bank};
  Books auditors_books{bank};
  const std::int64_t debited_before = books.debited_cents();
  Neighbour neighbour{servers, bank, crash.pattern};
  Bystanders bystanders{neighbour, bank, plan.sessions_per_database, plan.outage / 2};
  Auditor auditor{[&] { return auditors_books.missing_cents(); }, crash_audit_pause};
  pause_for(plan.lead());

  Episode episode;
  try {
    episode.killed = coordinator.cue_and_await_death();
    const CpuMeter cpus;
    pause_for(plan.outage);
    episode.cpu_share = cpus.busy_share();
    episode.restarted = Clock::now();
    job = start_job(crash.pattern, bank);
  } catch (const std::exception&) {
    free_locks(bank);  // or the unwinding would sit out the bystanders' lock timeouts
    throw;
  }
  if (crash.pattern != Pattern::local) {
    await("recovery", [&] { return books.missing_cents() == 0 && books.reserved_cents() == 0; });
  }
  episode.recovered = Clock::now();
  episode.audits = auditor.finish();
  episode.waits = bystanders.finish();
  static_assert(doomed_transfer.from == doomed_transfer.to);
  // At any other account a bystander has only waited for another.
  std::erase_if(episode.waits,
                [](const Wait& wait) { return wait.account != doomed_transfer.from; });
  for (const Wait& wait : episode.waits) {
    if (wait.from < episode.restarted) {
      episode.recovered = std::max(episode.recovered, wait.to);
    }
  }

  if (books.debited_cents() == debited_before) {
    episode.fate = Fate::undone;
  } else {
    bank.record(doomed_transfer);
  }
  if (crash.pattern == Pattern::local && books.missing_cents() != 0) {
    episode.fate = Fate::money_lost;
    credit_by_hand(bank);
  }
  job->settle();
  bank.check_invariant();
  return episode;
}

}  // namespace xatm::bench::blocking
