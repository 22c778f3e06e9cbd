// Copies of one batch, each with a Manager of its own.

#include <array>
#include <atomic>
#include <thread>

#include "jobs/fixture.hpp"

namespace xatm::test {
namespace {

class Sharing : public ImportTest {
 protected:
  /// Holds up its first chunk until `gate` opens, and then fails if `after` says so.
  std::future<Summary> start_held_copy(const std::function<void()>& after = {}) {
    Batch batch = import_of(100);
    batch.work = [this, after, work = batch.work](Transaction& tx, std::span<const Values> items) {
      if (!held_.exchange(true)) {
        gate.wait();
        after ? after() : void();
      }
      work(tx, items);
    };
    auto copy = in_background([this, batch] { return Manager{config()}.run_batch(batch); });
    EXPECT_TRUE(eventually([&] { return held_.load(); }));
    return copy;
  }

  std::future<Summary> start_copy() {
    return in_background([this] { return Manager{config()}.run_batch(import_of(100)); });
  }

  std::latch gate{1};

 private:
  std::atomic<bool> held_ = false;
};

TEST_F(Sharing, ThreeCopiesTryEachItemOnceAndEndTogether) {
  first_run();
  std::atomic<std::size_t> tried = 0;
  std::atomic<int> working = 0;
  on_threads(3, [&](int /*copy*/) {
    Batch batch = import_of(600);
    batch.work = [&, work = batch.work, began = false](Transaction& tx,
                                                       std::span<const Values> items) mutable {
      working += std::exchange(began, true) ? 0 : 1;
      EXPECT_TRUE(eventually([&] { return working == 3; }));
      tried += items.size();
      work(tx, items);
    };
    const Summary summary = Manager{config()}.run_batch(batch);
    EXPECT_GT(summary.applied, 0U);
    EXPECT_EQ(summary.applied + summary.already_done, 600U);
    EXPECT_EQ(ledger().connect()->number("SELECT COUNT(*) FROM entry"), 600);
  });
  EXPECT_EQ(tried, 600U);
  expect_entries(600);
}

TEST_F(Sharing, ACopyWaitsForAnothersShareAndTakesItWhenThatFails) {
  auto first = start_held_copy([] { throw std::system_error{EIO, std::generic_category()}; });
  auto second = start_copy();
  EXPECT_TRUE(eventually([&] { return entries() == 90; }));
  EXPECT_EQ(second.wait_for(200ms), std::future_status::timeout);
  gate.count_down();
  EXPECT_THROW(first.get(), std::system_error);
  EXPECT_EQ(second.get().applied, 100U);
  expect_entries(100);
}

TEST_F(Sharing, AKilledCopysShareIsTakenOverAtOnce) {
  config().owner_timeout = 1h;
  Child job{batch_job()};
  job.send(Orders{.items = 100, .ceiling = 0}.line());
  ASSERT_TRUE(eventually([&] { return contains(job.out(), "at the ceiling"); }));
  auto second = start_copy();
  EXPECT_TRUE(eventually([&] { return entries() == 90; }));
  job.kill();
  EXPECT_EQ(second.get().applied, 100U);
  expect_entries(100);
}

TEST_F(Sharing, StatusShowsTheLiveCopiesTheirRateAndWhatIsSetAside) {
  std::atomic<bool> is_slow = true;
  Batch batch = import_of(6000);
  batch.max_set_aside = 1;
  batch.work = [&, work = batch.work](Transaction& tx, std::span<const Values> items) {
    std::this_thread::sleep_for(is_slow ? 50ms : 0ms);
    if (std::ranges::any_of(items, [](const Values& item) { return item[0].as<int>() == 3; })) {
      throw std::runtime_error{"three is unlucky"};
    }
    work(tx, items);
  };
  first_run();
  const auto copy = [&] { return Manager{config()}.run_batch(batch); };
  auto first = in_background(copy);
  auto second = in_background(copy);
  EXPECT_TRUE(eventually([&] { return exited(xatm({"status"}), 0, "2 copies, at "); }));
  EXPECT_TRUE(eventually([&] { return exited(xatm({"status"}), 0, "item 3: three is unlucky"); }));
  EXPECT_TRUE(exited(xatm({"status"}), 0, "items a second; about "));
  is_slow = false;
  EXPECT_EQ(first.get().applied + second.get().applied, 5999U);
  EXPECT_TRUE(exited(xatm({"status", "--json"}), 0,
                     R"("copies":0,"items_per_second":null,"seconds_left":null,"set_aside":1,)"));
}

TEST_F(Sharing, AStalledCopyLosesItsShareAndAppliesNothingTwice) {
  config().owner_timeout = 1s;
  auto first = start_held_copy();
  EXPECT_EQ(start_copy().get().applied, 100U);
  gate.count_down();
  EXPECT_EQ(first.get().already_done, 100U);
  expect_entries(100);
}

TEST_F(Sharing, OfTwoCopiesThatCommitOneChunkTogetherOnlyOneApplies) {
  config().owner_timeout = 1s;
  const std::array traps{&orders().proxy().hold("XA PREPARE"),
                         &ledger().proxy().hold("PREPARE TRANSACTION")};
  std::atomic<int> worked = 0;
  Batch batch = import_of(10);
  batch.work = [&, work = batch.work](Transaction& tx, std::span<const Values> items) {
    work(tx, items);
    ++worked;
  };
  const auto run = [&] { return Manager{config()}.run_batch(batch).applied; };
  auto first = in_background(run);
  auto second = in_background(run);
  EXPECT_TRUE(eventually([&] { return worked == 2; }));
  std::this_thread::sleep_for(300ms);  // for the second to get as far as it can
  for (Trap* trap : traps) {
    trap->release(Effect::pass);
  }
  EXPECT_EQ(first.get() + second.get(), 10U);
  expect_entries(10);
}

}  // namespace
}  // namespace xatm::test
