#include "transaction/deadlock_watch.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace xatm::detail {
namespace {

// InnoDB refreshes its tables of waits only after nobody has read them for 100 ms. So ticks are
// further apart than that, and all processes take them at the same instants, on whatever machine.
constexpr Millis tick_length{150};
constexpr Millis long_wait{30};

Millis until_next_tick() {
  return std::chrono::ceil<Millis>(tick_length - wall_time().time_since_epoch() % tick_length);
}

}  // namespace

DeadlockWatch::DeadlockWatch(Job& job, Membership& members, Epoch own, const Meter& meter,
                             const TransactionTable& transactions, std::function<void()> after_cut)
    : job_{job},
      transactions_{transactions},
      after_cut_{std::move(after_cut)},
      board_{members.open_board(Board::Topic::waits, own)},
      own_{own},
      activity_{members, own, meter},
      thread_{Periodic::until_woken, [this] { return tick(); }} {}

void DeadlockWatch::add(Cancellation& cancellation) {
  const std::lock_guard lock{mutex_};
  cancellations_.push_back(&cancellation);
  used_ = true;
  if (std::exchange(dormant_, false)) {
    thread_.wake();
  }
}

void DeadlockWatch::remove(Cancellation& cancellation) {
  const std::lock_guard lock{mutex_};
  std::erase(cancellations_, &cancellation);
}

Millis DeadlockWatch::tick() {
  std::vector<Waiter> own;
  std::vector<OpenTransaction> open;
  std::vector<std::string> unfinished;
  bool dormant = false;
  {
    const std::lock_guard lock{mutex_};
    unfinished = transactions_.oldest_unfinished();
    for (const Cancellation* cancellation : cancellations_) {
      if (auto waiter = cancellation->waiter(Clock::now() - long_wait)) {
        own.push_back(std::move(*waiter));
      }
      if (auto old = cancellation->if_open_since(Clock::now() - ActivityPost::long_open)) {
        open.push_back(std::move(*old));
      }
    }
    dormant = dormant_ =
        !std::exchange(used_, false) && cancellations_.empty() && unfinished.empty();
  }
  try {
    examine(own);
    activity_.update(std::move(open), std::move(unfinished));
  } catch (const std::exception&) {
    // The lock timeouts still end any deadlock.
  }
  return dormant ? Periodic::until_woken : until_next_tick();
}

void DeadlockWatch::examine(const std::vector<Waiter>& own) {
  const auto suspected = std::exchange(suspected_, {});
  board_->post(own.empty() ? "" : encode(own));
  if (own.empty()) {
    return;
  }
  auto posted = read_notes<std::vector<Waiter>>(*board_, Board::Dead::remove);
  posted[own_] = own;
  std::vector<Waiter> all;
  for (const auto& entry : posted) {
    all.insert(all.end(), entry.second.begin(), entry.second.end());
  }
  std::set<DatabaseId> databases;
  for (const Waiter& waiter : all) {
    databases.insert(waiter.waits_on);
  }
  if (databases.size() < 2) {
    return;
  }
  const std::vector<WaitEdge> edges = read_edges(databases);
  for (const Waiter& candidate : own) {
    const std::vector<Waiter> others = cycle_lost_by(candidate, all, edges);
    if (others.empty()) {
      continue;
    }
    // The servers are not read at one instant, so edges that never existed together can look like
    // a cycle. A real one is still there a tick later, with every member in the same statement.
    std::vector<Waiter> cycle = others;
    cycle.push_back(candidate);
    if (std::find(suspected.begin(), suspected.end(), cycle) != suspected.end()) {
      sacrifice(candidate, others);
    } else {
      suspected_.push_back(std::move(cycle));
    }
  }
}

std::vector<WaitEdge> DeadlockWatch::read_edges(const std::set<DatabaseId>& databases) {
  std::vector<WaitEdge> edges;
  for (ResourcePool& pool : job_.pools()) {
    const auto database = pool.database();
    if (!database || !databases.contains(*database)) {
      continue;
    }
    try {
      for (const Wait& wait : pool.participant().waits(*pool.control())) {
        edges.push_back({{*database, wait.waiter}, {*database, wait.holder}});
      }
    } catch (const Error&) {
      // Unreachable, or without the grant, which `xatm check` reports. Others may still show one.
    }
  }
  return edges;
}

void DeadlockWatch::sacrifice(const Waiter& victim, const std::vector<Waiter>& others) {
  std::string names;
  for (const Waiter& other : others) {
    names += (names.empty() ? "" : ", ") + other.id;
  }
  const Error reason{
      Errc::deadlock,
      fmt::format("deadlock across databases: {} and {} wait for each other, and the first was "
                  "chosen to give way",
                  victim.id, names),
      "run the work again, and use the resources in one fixed order"};
  const std::lock_guard lock{mutex_};
  for (Cancellation* cancellation : cancellations_) {
    if (cancellation->cut_if_still(victim, reason)) {
      after_cut_();
    }
  }
}

}  // namespace xatm::detail
