#include "lessons/deadlock/arena.hpp"

#include <algorithm>
#include <future>
#include <vector>

#include "harness/stop.hpp"

namespace xatm::bench::deadlock {
namespace {

const std::vector<std::size_t> one_transfer{1};

Config job_of(const Bank& bank, std::chrono::seconds lock_timeout) {
  Config config = bank.config();
  config.lock_timeout = lock_timeout;
  return config;
}

struct Finish {
  Instant done{};
  std::size_t restarts = 0;
};

std::future<Finish> start_at(Instant start, ErrandRunner& runner, const Errand& errand) {
  return std::async(std::launch::async, [start, &runner, errand] {
    pause_until(start);
    const std::size_t restarts = runner.run(errand);
    return Finish{Clock::now(), restarts};
  });
}

}  // namespace

Arena::Arena(const Servers& servers, const Approach& approach, std::chrono::seconds lock_timeout,
             std::size_t pairs)
    : meeting_{approach.meeting},
      pairs_{pairs},
      bank_{servers, {.accounts = 100}},
      runner_{approach.pattern, bank_, job_of(bank_, lock_timeout), one_transfer} {
  if (meeting_ == Meeting::opposite_in_two_jobs) {
    other_job_.emplace(servers, BankOptions{.accounts = 1});
    other_runner_.emplace(approach.pattern, bank_, job_of(*other_job_, lock_timeout), one_transfer);
  }
  // The warm-up opens a connection for each transfer, on accounts that differ.
  std::vector<std::future<Finish>> warming;
  for (std::int64_t account = 0; account < static_cast<std::int64_t>(2 * pairs); ++account) {
    warming.push_back(start_at(Clock::now(),
                               other_runner_ && account % 2 == 1 ? *other_runner_ : runner_,
                               {{{account, account, 1}}, FirstLeg::debit, {}, Milliseconds{20}}));
  }
  for (auto& transfer : warming) {
    transfer.get();
  }
}

Figures Arena::take_turn(Milliseconds think) {
  const Instant start = Clock::now();
  // Were they to start together, both would time out together, and then meet again.
  const Instant late = start + std::chrono::duration_cast<Clock::duration>(think / 2);
  const FirstLeg late_leg = meeting_ == Meeting::same_order ? FirstLeg::debit : FirstLeg::credit;
  std::vector<std::array<std::future<Finish>, 2>> running;
  for (std::int64_t account = 0; account < static_cast<std::int64_t>(pairs_); ++account) {
    running.push_back(
        {start_at(start, runner_, {{{account, account, 100}}, FirstLeg::debit, {}, think}),
         start_at(late, other_runner_ ? *other_runner_ : runner_,
                  {{{account, account, 7}}, late_leg, {}, think})});
  }

  Durations first;
  Durations both;
  std::size_t restarts = 0;
  for (auto& pair : running) {
    const Finish one = pair[0].get();
    const Finish other = pair[1].get();
    first.add(std::min(one.done, other.done) - start);
    both.add(std::max(one.done, other.done) - start);
    restarts += one.restarts + other.restarts;
  }
  Figures figures{Clock::now() - start,
                  {{"first_ms", first.median_ms()},
                   {"both_ms", both.median_ms()},
                   {"restarts", static_cast<double>(restarts) / static_cast<double>(pairs_)}}};
  bank_.check_invariant();
  if (other_job_) {
    other_job_->check_invariant();
  }
  return figures;
}

}  // namespace xatm::bench::deadlock
