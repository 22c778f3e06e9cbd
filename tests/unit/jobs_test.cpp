// The search for deadlocks, and the ranges of items that a batch has claimed.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "helpers.hpp"
#include "log/claims.hpp"
#include "log/lmdb/lmdb_log.hpp"
#include "protocol/deadlock.hpp"

namespace xatm::detail {
namespace {

using Names = std::vector<std::string>;

/// Transactions 1 to 5, from oldest to youngest, have the session of their own number in databases
/// 1 and 2. Any other session is a stranger's.
class Cycles : public testing::Test {
 protected:
  Cycles() {
    for (std::uint64_t number = 1; number <= 5; ++number) {
      waiters.push_back({std::to_string(number),
                         Timestamp{std::chrono::seconds{number}},
                         0,
                         {},
                         {session(1, number), session(2, number)}});
    }
  }

  static ServerSession session(std::uint64_t database, std::uint64_t number) {
    return {static_cast<DatabaseId>(database), static_cast<SessionId>(number)};
  }

  void waits(std::uint64_t waiter, std::uint64_t holder, std::uint64_t database) {
    edges_.push_back({session(database, waiter), session(database, holder)});
  }

  /// Each victim, followed by the others on its cycle.
  [[nodiscard]] Names victims() const {
    Names found;
    for (const Waiter& candidate : waiters) {
      std::string others;
      for (const Waiter& other : cycle_lost_by(candidate, waiters, edges_)) {
        others += " " + other.id;
      }
      if (!others.empty()) {
        found.push_back(candidate.id + ":" + others);
      }
    }
    return found;
  }

  std::vector<Waiter> waiters;

 private:
  std::vector<WaitEdge> edges_;
};

TEST_F(Cycles, AChainHasNoVictimUntilItCloses) {
  waits(3, 1, 1);
  waits(1, 2, 2);
  EXPECT_EQ(victims(), Names{});
  waits(2, 3, 1);
  EXPECT_EQ(victims(), Names{"3: 1 2"});
}

TEST_F(Cycles, SpareAYoungerBystander) {
  waits(1, 2, 1);
  waits(2, 1, 2);
  waits(5, 1, 1);
  waits(1, 4, 1);
  EXPECT_EQ(victims(), Names{"2: 1"});
}

TEST_F(Cycles, EachHaveOneVictimEvenIfAllBeganTogether) {
  for (Waiter& waiter : waiters) {
    waiter.began = {};
  }
  waits(1, 2, 1);
  waits(2, 1, 2);
  waits(3, 4, 1);
  waits(4, 3, 2);
  EXPECT_EQ(victims(), (Names{"2: 1", "4: 3"}));
}

TEST_F(Cycles, PassThroughAStrangerOnlyWithinOneDatabase) {
  waits(2, 1, 2);
  waits(1, 9, 1);
  waits(9, 2, 2);  // another server's session 9 is someone else
  EXPECT_EQ(victims(), Names{});
  waits(9, 2, 1);
  EXPECT_EQ(victims(), Names{"2: 1"});
}

TEST_F(Cycles, AmongStrangersAreLeftToTheServer) {
  waits(1, 8, 1);
  waits(8, 9, 1);
  waits(9, 8, 1);
  waits(8, 1, 1);
  EXPECT_EQ(victims(), Names{});
}

/// One run's claims, beside a flag for each item.
class ModelledRun {
 public:
  static constexpr std::uint64_t items = 300;

  ModelledRun(Records& records, std::uint64_t id) : id_{id}, name_{std::to_string(id)} {
    tables::batches.put(records, name_, {id_, items, 0, 0, {}, {}});
  }

  void claim(Records& records, ItemRange range) {
    const std::uint64_t gap_begin = find(false, range);
    const ItemRange gap = first_gap(records, id_, range);
    ASSERT_EQ(gap.begin, gap_begin);
    ASSERT_EQ(gap.end, find(true, {gap_begin, range.end}));

    const ItemsClaim wanted{name_, id_, range};
    const bool taken = find(true, range) < range.end;
    ASSERT_EQ(find_holder(records, wanted).has_value(), taken);
    if (gap.size() > 0) {
      stake(records, ItemsClaim{name_, id_, gap}, {});
      std::fill_n(done_.begin() + static_cast<std::ptrdiff_t>(gap.begin), gap.size(), true);
    }
    ASSERT_EQ(tables::batches.get(records, name_).value().done,
              std::count(done_.begin(), done_.end(), true));
  }

  [[nodiscard]] std::size_t stretches() const {
    std::size_t count = 0;
    for (std::size_t item = 0; item < items; ++item) {
      count += done_[item] && (item == 0 || !done_[item - 1]) ? 1U : 0U;
    }
    return count;
  }

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  [[nodiscard]] std::uint64_t find(bool flag, ItemRange range) const {
    while (range.begin < range.end && done_[range.begin] != flag) {
      ++range.begin;
    }
    return range.begin;
  }

  BatchId id_;
  std::string name_;
  std::vector<bool> done_ = std::vector<bool>(items);
};

std::size_t stored_ranges(const Records& records) {
  std::size_t count = 0;
  records.scan("p", [&](Records::Entry entry) {
    count += entry.key.starts_with('p') ? 1U : 0U;
    return Records::Visit::next;
  });
  return count;
}

void claim_at_random(Records& records, unsigned seed) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  std::mt19937 random{seed};
  // In base 36 these ids are "1", "10" and "2", so their keys are neighbours.
  std::vector<ModelledRun> runs{{records, 1}, {records, 36}, {records, 2}};
  for (int step = 0; step < 400 && !testing::Test::HasFailure(); ++step) {
    const std::uint64_t begin = random() % ModelledRun::items;
    const std::uint64_t end = std::min(ModelledRun::items, begin + 1 + random() % 20);
    runs[random() % runs.size()].claim(records, {begin, end});
    ASSERT_EQ(stored_ranges(records),
              runs[0].stretches() + runs[1].stretches() + runs[2].stretches());
  }
  for (const ModelledRun& run : runs) {
    const std::size_t others = stored_ranges(records) - run.stretches();
    erase_batch(records, run.name(), tables::batches.get(records, run.name()).value().id);
    ASSERT_EQ(stored_ranges(records), others);
  }
}

TEST(ClaimedRanges, AgreeWithAFlagForEachItemAndStayMerged) {
  const test::Scratch scratch;
  const LogSettings settings{scratch.path() / "log", 1U << 20U, Millis{30'000}};
  LmdbLocation{settings}.create("job");
  const auto log = LmdbLocation{settings}.open_local();
  for (unsigned seed = 1; seed <= 20; ++seed) {
    log->write([seed](Records& records) { claim_at_random(records, seed); });
  }
}

}  // namespace
}  // namespace xatm::detail
