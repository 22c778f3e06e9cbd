#include <fmt/core.h>

#include <atomic>
#include <stdexcept>
#include <thread>
#include <xatm/flex/messages.hpp>

#include "contestants/contestant.hpp"
#include "harness/trials.hpp"
#include "performance/entries.hpp"
#include "performance/memory.hpp"
#include "performance/parts.hpp"

namespace xatm::bench {
namespace {

constexpr std::size_t consumer_threads = 8;
constexpr std::uint64_t posts_per_commit = 500;
constexpr Seconds longest_stall{60};

/// Inserts the entries on MySQL, each with a message that nothing relays yet.
void fill_outbox(const Config& config, const std::string& topic, std::uint64_t messages) {
  Manager manager{config, print_event};
  const flex::Outbox outbox{manager, mysql_resource, {.threads = 0}};
  for (std::uint64_t first = 0; first < messages; first += posts_per_commit) {
    manager.run([&](Transaction& tx) {
      const Branch& branch = tx.on(mysql_resource);
      for (std::uint64_t id = first; id < std::min(messages, first + posts_per_commit); ++id) {
        branch.exec("INSERT INTO entry VALUES (?, 'sent')", id);
        outbox.post(branch, {topic, std::to_string(id)});
      }
    });
  }
}

/// Polls `progress` until it reaches `goal`.
void await_count(std::uint64_t goal, const std::function<std::uint64_t()>& progress) {
  Stopwatch stalled;
  for (std::uint64_t before = 0, now = 0; (now = progress()) < goal; before = now) {
    if (now != before) {
      stalled = {};
    } else if (stalled.elapsed() > longest_stall) {
      throw std::runtime_error{fmt::format("the drain stalled at {} of {} messages", now, goal)};
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

Figures drain_once(const Bank& bank, std::uint64_t messages, std::size_t round) {
  const Config config = bank.config();
  const std::string topic = fmt::format("entries-{}-{}", messages, round);
  create_entries(bank);
  fill_outbox(config, topic, messages);

  Session postgres{bank.direct().postgres};
  Manager manager{config, print_event};
  std::atomic<std::uint64_t> handled = 0;
  const auto apply = [&handled](Branch& branch, const flex::Delivery& delivery) {
    branch.exec("INSERT INTO entry VALUES ($1, 'received')", std::stoll(delivery.payload));
    ++handled;
  };
  const BulkMeter meter;
  const flex::Consumer consumer{
      manager, {topic, "bench", postgres_resource}, apply, {.threads = consumer_threads}};
  const flex::Outbox relay{manager, mysql_resource};
  // Counting rows all along would slow the larger backlog the more.
  await_count(messages, [&] { return handled.load(); });
  await_count(messages, [&] { return postgres.number("SELECT COUNT(*) FROM entry"); });
  Figures figures = meter.figures(messages);
  check_entries(bank, messages);
  return figures;
}

}  // namespace

void drain_backlogs(const Servers& servers, Effort effort) {
  const bool full = effort == Effort::full;
  const std::uint64_t messages = full ? 10'000 : 1'000;
  const Bank bank{servers, {.accounts = 1}};
  Schedule schedule;
  const auto add_backlog = [&](std::uint64_t count, std::size_t rounds) -> const Standings& {
    const auto turn = [&bank, count](std::size_t round) { return drain_once(bank, count, round); };
    return schedule.add_rounds(fmt::format("backlog/messages:{}", count), rounds,
                               {{"outbox", turn}});
  };
  const Standings& small = add_backlog(messages, full ? 3 : 1);
  const Standings& large = add_backlog(10 * messages, 1);
  run_trials(servers, schedule);

  constexpr const char* row_format = "{:>8}  {:>19}  {:>22}  {:>16}\n";
  fmt::print(
      "\nA backlog, from an outbox on MySQL through Redis to {} threads that apply it on\n"
      "PostgreSQL: median (range). The memory is the job's; Redis holds the messages.\n",
      consumer_threads);
  fmt::print(row_format, "messages", "seconds", "messages a second", "peak, MB");
  const auto print_row = [&](std::uint64_t count, const Standings& found) {
    fmt::print(row_format, count, found.seconds("outbox").text(2),
               found.series("outbox", "per_second").text(0),
               peak_megabytes(found, "outbox").text(1));
  };
  print_row(messages, small);
  print_row(10 * messages, large);
  print_growth("messages", "outbox", small, large);
}

}  // namespace xatm::bench
