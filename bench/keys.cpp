#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <stdexcept>
#include <vector>
#include <xatm/xatm.hpp>

#include "base/runtime.hpp"
#include "base/series.hpp"
#include "base/trials.hpp"
#include "log/claims.hpp"
#include "log/log.hpp"
#include "parts.hpp"

namespace xatm::bench {
namespace {

struct KeysSchedule {
  std::uint64_t keys;
  std::size_t starts;
  std::size_t rounds;  // of transfers, at each number of clients
  Seconds turn;
};
constexpr KeysSchedule full_keys_schedule{
    .keys = 1'000'000, .starts = 40, .rounds = 10, .turn = Seconds{1}};
constexpr KeysSchedule quick_keys_schedule{
    .keys = 100'000, .starts = 6, .rounds = 2, .turn = Seconds{0.3}};
constexpr std::array<std::size_t, 2> keyed_client_counts{1, 8};

std::string key_at(std::uint64_t place) { return fmt::format("payment-{:016x}", place); }

/// The old keys are evenly spaced and the new ones random, so each new key falls on another page of
/// the log. Keys that count upwards would cost less.
Options with_new_key() { return {.once = key_at(detail::random_bits())}; }

/// A job whose log starts with a number of once keys, and its measurements.
class Job {
 public:
  Job(Site site, std::uint64_t keys) : site_{std::move(site)}, bank_{site_}, keys_{keys} {
    fill_log();
  }

  /// Only before transfer(), whose clients keep the log open.
  Figures start(std::size_t round) {
    const Stopwatch stopwatch;
    Manager manager{site_.config(), print_event};
    const Seconds elapsed = stopwatch.elapsed();
    if (keys_ > 0 && !manager.begin({.once = old_key(keys_ / (round + 1))}).already_done()) {
      throw std::runtime_error{"the Manager does not find a once key that is in its log"};
    }
    start_milliseconds_.add(round, elapsed.count() * 1e3);
    return {elapsed, {}};
  }

  Figures transfer(std::size_t count, Seconds turn, std::size_t round) {
    if (clients_.size() != count) {
      clients_.clear();
      clients_ = xatm_clients_with(site_, count, with_new_key);
      run_for(turn / 2, clients_, bank_);  // to warm up
    }
    const Load load = run_for(turn, clients_, bank_);
    rates_[count].add(round, load.per_second());
    return {load.elapsed, {{"per_second", load.per_second()}}};
  }

  [[nodiscard]] const Series& start_milliseconds() const { return start_milliseconds_; }
  [[nodiscard]] const Series& rates(std::size_t clients) { return rates_[clients]; }

 private:
  [[nodiscard]] std::string old_key(std::uint64_t index) const {
    return key_at(std::numeric_limits<std::uint64_t>::max() / keys_ * index);
  }

  void fill_log() const {
    constexpr std::uint64_t keys_per_write = 10'000;
    const auto log = site_.create_log();
    const detail::LogHeader header = log->outline().header;
    const detail::Owner owner{header.job, header.id, header.last_epoch};
    for (std::uint64_t first = 0; first < keys_; first += keys_per_write) {
      log->write([&](detail::Records& records) {
        for (auto index = first; index < std::min(keys_, first + keys_per_write); ++index) {
          stake(records, detail::OnceClaim{old_key(index)}, {owner, detail::Sequence{index + 1}});
        }
      });
    }
  }

  Site site_;
  Bank bank_;
  std::uint64_t keys_;
  Clients clients_;  // stay connected and warm between turns
  Series start_milliseconds_;
  std::map<std::size_t, Series> rates_;  // by number of clients
};

void print(Job& empty, Job& filled, std::uint64_t keys) {
  constexpr const char* row_format = "{:<20}  {:>19}  {:>19}  {:>16}\n";
  const auto row = [&](const std::string& name, const Series& without, const Series& with,
                       int decimals) {
    fmt::print(row_format, name, without.text(decimals), with.text(decimals),
               with.to(without).text(2));
  };
  fmt::print("\nA log that starts with many once keys, and one with none: median (range)\n");
  fmt::print("Each transfer adds a random key. Both logs are in the page cache.\n");
  fmt::print(row_format, "", "no keys", fmt::format("{} keys", keys), "ratio");
  row("clean start, ms", empty.start_milliseconds(), filled.start_milliseconds(), 1);
  for (const std::size_t clients : keyed_client_counts) {
    row(fmt::format("commits/s, {} at once", clients), empty.rates(clients), filled.rates(clients),
        0);
  }
  fmt::print("Goals: a ratio of at most 1.2 for the start, and at least 0.83 for commits\n");
}

}  // namespace

void compare_key_counts(const Site& site, Effort effort) {
  const KeysSchedule schedule = effort == Effort::full ? full_keys_schedule : quick_keys_schedule;
  Job empty{site, 0};
  Job filled{Site::create_in_sandbox(), schedule.keys};
  const auto on_both = [&](const std::function<Figures(Job&, std::size_t)>& turn) {
    return std::vector<Entrant>{
        {"empty", [&empty, turn](std::size_t round) { return turn(empty, round); }},
        {"filled", [&filled, turn](std::size_t round) { return turn(filled, round); }}};
  };

  std::vector<Trial> trials;
  add_rounds(trials, "keys/start", schedule.starts, on_both(&Job::start));
  for (const std::size_t clients : keyed_client_counts) {
    add_rounds(trials, fmt::format("keys/clients:{}", clients), schedule.rounds,
               on_both([=](Job& job, std::size_t round) {
                 return job.transfer(clients, schedule.turn, round);
               }));
  }
  run_trials(site, trials);
  print(empty, filled, schedule.keys);
}

}  // namespace xatm::bench
