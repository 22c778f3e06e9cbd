#include "lessons/kit/lesson.hpp"

#include <fmt/format.h>

#include "lessons/long_job/experiment.hpp"

namespace xatm::bench::long_job {
namespace {

using report::figure;
using report::Order;

report::Spread p99(const Results& results, Pattern pattern, const Shape& shape) {
  return results.of(pattern, shape, "effect_p99_ms");
}

report::Spread job_time(const Results& results, Pattern pattern, const Shape& shape) {
  return results.of(pattern, shape, "job_ms");
}

std::vector<report::Verdict> verdicts(const Results& results) {
  const Shape& stepwise = results.chunk.points.front().shape;
  const auto beside_xa = p99(results, Pattern::xa, results.longest);
  const auto beside_saga = p99(results, Pattern::saga, results.longest);
  const auto beside_chunks = p99(results, Pattern::xa, stepwise);
  const auto elsewhere = p99(results, Pattern::xa, results.elsewhere);
  const auto xa_time = job_time(results, Pattern::xa, results.longest);
  const auto saga_time = job_time(results, Pattern::saga, results.longest);
  const report::Spread double_saga{2 * saga_time.median, 2 * saga_time.lowest,
                                   2 * saga_time.highest};
  return {
      {"long.bystander", "Does a long XA transaction keep others from its rows longer than a saga?",
       is(compare(beside_xa, beside_saga), Order::higher),
       fmt::format("Beside a job of {} steps, a bystander's p99 was {} ms under XA and {} ms under "
                   "the saga.",
                   results.longest.steps, figure(beside_xa.median), figure(beside_saga.median)),
       report::Charge::no_long_transactions},
      {"long.job_time", "Does the job itself take more than twice as long under XA as a saga?",
       is(compare(xa_time, double_saga), Order::higher),
       fmt::format("It took {} ms under XA and {} ms as a saga.", figure(xa_time.median),
                   figure(saga_time.median))},
      {"long.other_rows",
       "Under XA, is a bystander better off on rows that the job does not touch?",
       is(compare(elsewhere, beside_xa), Order::lower),
       fmt::format("Its p99 was {} ms there, and {} ms on the job's rows.",
                   figure(elsewhere.median), figure(beside_xa.median))},
      {"long.chunks", "Under XA, does committing each step cut the bystander's wait?",
       is(compare(beside_chunks, beside_xa), Order::lower),
       fmt::format("Its p99 went from {} ms to {} ms, and the job's time from {} ms to {} ms.",
                   figure(beside_xa.median), figure(beside_chunks.median), figure(xa_time.median),
                   figure(job_time(results, Pattern::xa, stepwise).median))}};
}

std::string explanation(const Results& results, double pace) {
  const auto outcome = [&](Pattern pattern, const Shape& shape) {
    return fmt::format("the job took {} ms and the bystander's p99 was {} ms",
                       figure(job_time(results, pattern, shape).median),
                       figure(p99(results, pattern, shape).median));
  };
  return fmt::format(
      "A job makes {} transfers, and thinks for {} ms before each. Meanwhile a bystander starts {} "
      "single transfers a second by the same pattern, on rows drawn from the longest job's. As one "
      "XA "
      "transaction the job commits once, but keeps each row from its first touch to the end: {}. "
      "As "
      "one saga it commits every update and frees its row at once: {}. As one run of the undo log "
      "it commits as often, yet keeps global locks to the end: {}. Chunks are the way out that "
      "keeps XA, as Manager::run_batch() makes them: with one step in each, {}. The price is that "
      "only a chunk is all or nothing, and others see the job half done, as they do a saga. Local "
      "commits, the outbox and half messages cannot bind steps together at all, so their jobs are "
      "separate transfers.",
      results.longest.steps, figure(results.longest.think.count()), figure(pace),
      outcome(Pattern::xa, results.longest), outcome(Pattern::saga, results.longest),
      outcome(Pattern::undo, results.longest),
      outcome(Pattern::xa, results.chunk.points.front().shape));
}

report::Findings run(Context& context) {
  Results results = measure(context);
  const double beside_job = results.of(Pattern::xa, results.longest, "done").median;
  if (beside_job < 100) {
    results.caveats.push_back(
        fmt::format("The bystander made about {} transfers beside XA's longest job. The p99 of "
                    "under 100 is their slowest; raise think_ms or pace for a true one.",
                    figure(beside_job)));
  }
  return {exhibits(results), explanation(results, context.number("pace")), verdicts(results),
          results.caveats};
}

}  // namespace

Lesson lesson() {
  return {5,
          "long",
          "Long transactions",
          "A job makes many transfers and thinks before each, while a bystander needs the same "
          "accounts. Which finishes the job sooner, one XA transaction or one saga? How long does "
          "the bystander wait beside each? What changes if XA commits in chunks?",
          // The undo log allows 100 branches, and a run 30 s.
          {{"steps", "the most transfers in a job", 9, 27, 2, 50},
           {"think_ms", "the longest think time before each", 18, 28, 1, 200, Numbers::real},
           {"points", "points on each curve", 3, 4, 2, 10},
           {"pace", "the bystander's transfers a second", 60, 80, 1, 200, Numbers::real},
           {"rounds", "turns of each case", 3, 5, 3, 100}},
          run};
}

}  // namespace xatm::bench::long_job
