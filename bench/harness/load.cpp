#include "harness/load.hpp"

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "harness/cpu.hpp"
#include "harness/stop.hpp"

namespace xatm::bench {
namespace {

constexpr std::chrono::milliseconds glance{5};

Instant after(Instant start, Seconds duration) {
  return start + std::chrono::duration_cast<Clock::duration>(duration);
}

/// One stretch of load: its threads, and the tally that they share.
class Stretch {
 public:
  [[nodiscard]] Instant start() const { return start_; }
  [[nodiscard]] bool goes_on() const { return !failed_ && !stop_requested(); }

  /// Waits for the effect.
  void count(const Reply& reply, Instant intended, Instant replied) {
    const bool aborted = reply.kind == Reply::Kind::aborted;
    const Instant effect = aborted ? replied : await_effect(reply, replied);
    const std::scoped_lock lock{mutex_};
    ++(aborted ? tally_.aborted : tally_.done);
    if (!aborted) {
      tally_.to_acknowledge.add(replied - intended);
      tally_.to_effect.add(effect - intended);
    }
  }

  void count(const Reply& reply) {
    const std::scoped_lock lock{mutex_};
    ++(reply.kind == Reply::Kind::aborted ? tally_.aborted : tally_.done);
  }

  void give_up(Milliseconds waited) {
    const std::scoped_lock lock{mutex_};
    ++tally_.unsent;
    tally_.to_acknowledge.add(waited);
    tally_.to_effect.add(waited);
  }

  Tally run(std::size_t clients, const std::function<void(std::size_t, Random&)>& act) {
    // No seed is used twice, or a contestant would find its rows warmed by the one before.
    static std::atomic<std::uint64_t> last_seed = 0;
    std::exception_ptr first_failure;
    std::vector<std::jthread> threads;
    threads.reserve(clients);
    for (std::size_t client = 0; client < clients; ++client) {
      threads.emplace_back([&, client] {
        try {
          Random random{++last_seed};
          act(client, random);
        } catch (...) {
          if (!failed_.exchange(true)) {
            first_failure = std::current_exception();
          }
        }
      });
    }
    threads.clear();  // joins
    tally_.elapsed = Clock::now() - start_;
    tally_.cpu_share = cpus_.busy_share();
    throw_if_stopped();
    if (first_failure) {
      std::rethrow_exception(first_failure);
    }
    return tally_;
  }

 private:
  CpuMeter cpus_;
  Instant start_ = Clock::now();
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;
  Tally tally_;
};

}  // namespace

Figures Tally::figures() const {
  return {elapsed,
          {{"per_second", per_second()},
           {"done", static_cast<double>(done)},
           {"aborted", static_cast<double>(aborted)},
           {"retries", static_cast<double>(retries)},
           {"unsent", static_cast<double>(unsent)},
           {"ack_p50_ms", to_acknowledge.median_ms()},
           {"ack_p99_ms", to_acknowledge.p99_ms()},
           {"effect_p50_ms", to_effect.median_ms()},
           {"effect_p99_ms", to_effect.p99_ms()},
           {"cpu_share", cpu_share}}};
}

Tally drive(const ClosedLoop& load, const Operation& operation) {
  Stretch stretch;
  const Instant end = after(stretch.start(), load.duration);
  return stretch.run(load.clients, [&](std::size_t client, Random& random) {
    for (Instant began = Clock::now(); began < end && stretch.goes_on(); began = Clock::now()) {
      const Reply reply = operation(client, random);
      stretch.count(reply, began, Clock::now());
    }
  });
}

Tally drive(const OpenLoop& load, const Operation& operation) {
  struct Sent {
    Reply reply;
    Instant due;
    Instant replied;
  };
  Stretch stretch;
  const Instant planned_end = after(stretch.start(), load.duration);
  const Instant last_chance = after(planned_end, load.duration);
  std::atomic<Instant> end = planned_end;
  std::atomic<std::uint64_t> taken = 0;
  const auto next_due = [&] {
    return after(stretch.start(), Seconds{static_cast<double>(taken++) / load.per_second});
  };
  return stretch.run(load.clients, [&](std::size_t client, Random& random) {
    std::vector<Sent> sent;
    for (Instant due = next_due(); due < end.load() && stretch.goes_on(); due = next_due()) {
      // Another client may see the end first, and then this one's work never falls due.
      while (load.until && due < end.load() && Clock::now() + glance < due && stretch.goes_on()) {
        pause_for(glance);
      }
      pause_until(std::min(due, end.load()));
      const Instant now = Clock::now();
      if (Instant uncut = planned_end; load.until && now < uncut && load.until()) {
        end.compare_exchange_strong(uncut, now);  // What was already due is still sent.
      }
      if (due >= end.load()) {
        break;
      }
      if (now > last_chance) {
        stretch.give_up(now - due);
        continue;
      }
      Reply reply = operation(client, random);
      sent.push_back({std::move(reply), due, Clock::now()});
    }
    for (const Sent& work : sent) {
      stretch.count(work.reply, work.due, work.replied);
    }
  });
}

Tally drive(const CountedLoop& load, const Operation& operation) {
  Stretch stretch;
  std::atomic<std::uint64_t> begun = 0;
  return stretch.run(load.clients, [&](std::size_t client, Random& random) {
    while (stretch.goes_on() && begun++ < load.count) {
      stretch.count(operation(client, random));
    }
  });
}

}  // namespace xatm::bench
