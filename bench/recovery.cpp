#include <fmt/core.h>

#include <atomic>
#include <vector>

#include "base/backlog.hpp"
#include "base/command.hpp"
#include "base/entries.hpp"
#include "base/series.hpp"
#include "base/threads.hpp"
#include "base/trials.hpp"
#include "parts.hpp"

namespace xatm::bench {
namespace {

constexpr std::size_t connections = 8;  // to each server, as `xatm recover` has at most

/// The measurements at one size of backlog.
struct Stage {
  std::size_t transactions = 0;
  std::size_t rounds = 0;
  Series bare_seconds{};
  Series xatm_seconds{};
  Series xatm_megabytes{};
};

/// Commits one server's branches. It connects beforehand, off the clock.
template <class Session>
class Committer {
 public:
  Committer(const Endpoint& endpoint, const char* verb, const std::vector<std::string>& xids)
      : verb_{verb}, xids_{xids} {
    while (sessions_.size() < connections) {
      sessions_.emplace_back(endpoint);
    }
  }

  void work(std::size_t connection) {
    for (std::size_t index = next_++; index < xids_.size(); index = next_++) {
      sessions_[connection].run(verb_ + xids_[index]);
    }
  }

 private:
  const char* verb_;
  const std::vector<std::string>& xids_;
  std::vector<Session> sessions_;
  std::atomic<std::size_t> next_ = 0;
};

Seconds commit_bare(const Site& site, const Backlog& backlog) {
  Committer<MysqlSession> mysql{site.mysql, "XA COMMIT ", backlog.mysql};
  Committer<PostgresSession> postgres{site.postgres, "COMMIT PREPARED ", backlog.postgres};
  const Stopwatch stopwatch;
  detail::in_parallel(2 * connections, [&](std::size_t thread) {
    thread < connections ? mysql.work(thread) : postgres.work(thread - connections);
  });
  return stopwatch.elapsed();
}

enum class Finisher : std::uint8_t { bare, xatm };

Figures finish_backlog(Finisher finisher, Stage& stage, std::size_t round) {
  // A site of its own, or its log would hold the tombstones of the trials before.
  const Site site = Site::create_in_sandbox();
  const Backlog backlog = leave_backlog(site, stage.transactions);
  Figures figures;
  if (finisher == Finisher::bare) {
    figures.elapsed = commit_bare(site, backlog);
    stage.bare_seconds.add(round, figures.elapsed.count());
  } else {
    const CommandCost cost = run_command(site, "recover");
    figures = {cost.elapsed, {{"peak_bytes", cost.peak_bytes}}};
    stage.xatm_seconds.add(round, cost.elapsed.count());
    stage.xatm_megabytes.add(round, cost.peak_bytes / 1e6);
  }
  check_entries(site, stage.transactions);
  return figures;
}

void print(const Stage& small, const Stage& large) {
  constexpr const char* row_format = "{:>8}  {:>16}  {:>16}  {:>16}  {:>16}\n";
  fmt::print("\nRecovery of decided transactions, prepared on both servers: median (range)\n");
  fmt::print("xatm: the whole `xatm recover` process\n");
  fmt::print("bare: only the COMMITs, on both servers at once, with {} open connections to each\n",
             connections);
  fmt::print(row_format, "in doubt", "bare, s", "xatm, s", "xatm to bare", "xatm's peak, MB");
  for (const Stage* stage : {&small, &large}) {
    fmt::print(row_format, stage->transactions, stage->bare_seconds.text(2),
               stage->xatm_seconds.text(2), stage->xatm_seconds.to(stage->bare_seconds).text(2),
               stage->xatm_megabytes.text(1));
  }
  fmt::print(row_format, "growth", large.bare_seconds.to_median_of(small.bare_seconds).text(1),
             large.xatm_seconds.to_median_of(small.xatm_seconds).text(1), "",
             large.xatm_megabytes.to_median_of(small.xatm_megabytes).text(1));
  fmt::print("Goals: at 1000, at most 3 times bare; at 10000, growth of at most 12, in 100 MB\n");
}

}  // namespace

void compare_recovery(const Site& site, Effort effort) {
  const bool full = effort == Effort::full;
  Stage small{.transactions = full ? 1'000U : 100U, .rounds = full ? 5U : 2U};
  Stage large{.transactions = 10 * small.transactions, .rounds = 1};
  std::vector<Trial> trials;
  for (Stage* stage : {&small, &large}) {
    add_rounds(
        trials, fmt::format("recovery/transactions:{}", stage->transactions), stage->rounds,
        {{"bare", [=](auto round) { return finish_backlog(Finisher::bare, *stage, round); }},
         {"xatm", [=](auto round) { return finish_backlog(Finisher::xatm, *stage, round); }}});
  }
  run_trials(site, trials);
  print(small, large);
}

}  // namespace xatm::bench
