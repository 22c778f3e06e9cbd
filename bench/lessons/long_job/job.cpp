#include "lessons/long_job/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <set>
#include <span>

#include "contestants/contestant.hpp"
#include "harness/stop.hpp"
#include "lessons/kit/sweep.hpp"

namespace xatm::bench::long_job {
namespace {

constexpr std::int64_t accounts = 200;
constexpr std::int64_t first_other_row = accounts / 2;
constexpr Milliseconds warm_up{40};
constexpr std::chrono::minutes longer_than_any_job{10};

std::vector<std::size_t> chunk_lengths(const std::vector<Shape>& shapes) {
  std::set<std::size_t> lengths;
  for (const Shape& shape : shapes) {
    lengths.insert({shape.chunk, shape.steps % shape.chunk});
  }
  lengths.erase(0);
  return {lengths.begin(), lengths.end()};
}

}  // namespace

std::string Shape::name() const {
  return fmt::format("steps:{}/think_ms:{:g}/chunk:{}{}", steps, think.count(), chunk,
                     bystander == Bystander::on_other_rows ? "/other_rows" : "");
}

bool spans_steps(Pattern pattern) {
  return pattern != Pattern::local && pattern != Pattern::outbox && pattern != Pattern::half;
}

Workplace::Workplace(const Servers& servers, Pattern pattern, const std::vector<Shape>& shapes)
    : rows_{Keys::uniform(
          static_cast<std::int64_t>(std::ranges::max(shapes, {}, &Shape::steps).steps))},
      team_{servers, pattern, {.accounts = accounts}, {.configure = space_out_chores}} {
  if (spans_steps(pattern)) {
    Config job = team_.bank.config();
    space_out_chores(job);
    runner_.emplace(pattern, team_.bank, job, chunk_lengths(shapes));
  }
  run_job({.steps = shapes.front().chunk, .chunk = shapes.front().chunk});
  drive(ClosedLoop{bystanders, warm_up}, team_, Keys::uniform(accounts));
}

void Workplace::run_stepwise(const std::vector<Transfer>& transfers, Milliseconds think) {
  std::vector<Reply> replies;
  for (const Transfer& transfer : transfers) {
    pause_for(think);
    replies.push_back(team_.contestant->transfer(transfer));
    if (replies.back().kind == Reply::Kind::aborted) {
      throw std::runtime_error{"a step of the long job was aborted, so the job is half done"};
    }
  }
  for (const Reply& reply : replies) {
    await_effect(reply, Clock::now());
  }
}

std::size_t Workplace::run_job(const Shape& shape) {
  std::vector<Transfer> transfers;
  for (std::int64_t account = 0; account < static_cast<std::int64_t>(shape.steps); ++account) {
    transfers.push_back({account, account, 100});
  }
  if (!runner_) {
    run_stepwise(transfers, shape.think);
    return 0;
  }
  std::size_t restarts = 0;
  for (std::size_t first = 0; first < shape.steps; first += shape.chunk) {
    const auto chunk =
        std::span{transfers}.subspan(first, std::min(shape.chunk, shape.steps - first));
    restarts += runner_->run({{chunk.begin(), chunk.end()}, FirstLeg::debit, shape.think});
  }
  return restarts;
}

Figures Workplace::take_turn(const Shape& shape, double bystanders_per_second) {
  const std::int64_t first_row = shape.bystander == Bystander::on_its_rows ? 0 : first_other_row;
  const std::uint64_t earlier_retries = team_.contestant->retries();

  std::size_t restarts = 0;
  std::future<Milliseconds> job = std::async(std::launch::async, [&] {
    const Stopwatch stopwatch;
    restarts = run_job(shape);
    return Milliseconds{stopwatch.elapsed()};
  });
  const auto job_has_ended = [&job] {
    return job.wait_for(Seconds::zero()) == std::future_status::ready;
  };
  // With the same id on both servers, as in the job's steps, a bystander cannot deadlock with it.
  Tally tally =
      drive(OpenLoop{bystanders_per_second, bystanders, longer_than_any_job, job_has_ended},
            [&](std::size_t, Random& random) {
              const std::int64_t account = first_row + rows_.account(random);
              return team_.contestant->transfer({account, account, 1});
            });
  const Milliseconds job_time = job.get();
  team_.contestant->settle();
  tally.retries = team_.contestant->retries() - earlier_retries;
  team_.bank.check_invariant();

  Figures figures = tally.figures();
  figures.counters["job_ms"] = job_time.count();
  figures.counters["job_restarts"] = static_cast<double>(restarts);
  return figures;
}

}  // namespace xatm::bench::long_job
