#include "cycles/footprint.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

namespace xatm::test::cycles {
namespace {

// Autovacuum comes once a minute, but skips the table if a strict transaction holds it, as happens
// here one time in four. And a kill loses the count of dead rows.
constexpr std::chrono::minutes vacuum_gap{10};
constexpr std::int64_t bytes_per_row = 64;  // with its index entry
constexpr std::int64_t bytes_when_empty = 256 << 10;
constexpr std::int64_t lock_bound = 20'000;  // about half of what the sandbox's server has room for

constexpr const char* count_locks = "SELECT count(*) FROM pg_locks WHERE mode = 'SIReadLock'";
constexpr const char* ticket_bytes = "SELECT pg_total_relation_size('xatm_ticket')";

}  // namespace

void Footprint::sample(std::int64_t commits) {
  const auto now = std::chrono::steady_clock::now();
  const auto recent = std::ranges::upper_bound(samples_.begin() + 1, samples_.end(),
                                               now - vacuum_gap, {}, &Sample::time);
  busiest_ = std::max(busiest_, commits - std::prev(recent)->commits);
  samples_.push_back({now, commits});

  const std::int64_t bytes = database_.sql().number(ticket_bytes);
  const std::int64_t locks = database_.sql().number(count_locks);
  most_bytes_ = std::max(most_bytes_, bytes);
  most_locks_ = std::max(most_locks_, locks);
  fmt::print("{:>7} commits {:>5} s: xatm_ticket {:>5} KiB, {:>5} predicate locks\n", commits,
             (now - samples_.front().time) / std::chrono::seconds{1}, bytes >> 10, locks);
  std::fflush(stdout);
  EXPECT_LE(bytes, bytes_when_empty + bytes_per_row * busiest_);
  EXPECT_LE(locks, lock_bound);
}

void Footprint::expect_nothing_held() {
  Session& sql = database_.sql();
  const std::string holders =
      "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> "
      "pg_backend_pid() AND (backend_xmin IS NOT NULL OR backend_xid IS NOT NULL)";
  EXPECT_NE(database_.sessions(), Strings{}) << "no job is connected";
  EXPECT_TRUE(eventually([&] { return sql.number(holders) == 0; })) << "vacuum is held back";
  EXPECT_TRUE(eventually([&] { return sql.number(count_locks) == 0; }));
  fmt::print("At most {} KiB and {} predicate locks; with the jobs idle, {} predicate locks\n",
             most_bytes_ >> 10, most_locks_, sql.number(count_locks));
}

void Footprint::expect_vacuumed() {
  Session& sql = database_.sql();
  const auto vacuumed = [&] {
    std::this_thread::sleep_for(std::chrono::seconds{1});
    return sql.number(
               "SELECT count(*) FROM pg_stat_user_tables WHERE relname = 'xatm_ticket' AND "
               "n_dead_tup <= current_setting('autovacuum_vacuum_threshold')::int") == 1;
  };
  EXPECT_TRUE(eventually(vacuumed, vacuum_gap));
  fmt::print("After autovacuum, xatm_ticket has {} KiB\n", sql.number(ticket_bytes) >> 10);
}

}  // namespace xatm::test::cycles
