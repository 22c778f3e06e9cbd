// What the lessons on locks and caches stage.

#include <gtest/gtest.h>

#include "lessons/cache/shop.hpp"
#include "lessons/locks/incidents.hpp"

namespace xatm::bench {
namespace {

TEST(LockIncidents, LoseADepositOnlyWithTwoHoldersAndNoFence) {
  const Servers servers;
  const Sandbox sandbox{{"redis", "redlock", "etcd"}};
  std::vector<bool> two_naive_holders;
  std::vector<bool> two_holders;
  for (const locks::Aftermath& one : locks::stage_incidents(servers, sandbox)) {
    two_naive_holders.push_back(one.two_naive_holders);
    EXPECT_EQ(one.naive_lost, one.two_naive_holders ? locks::second_deposit : 0) << one.incident;
    two_holders.push_back(one.two_holders);
    EXPECT_EQ(one.unfenced_lost, one.two_holders ? locks::second_deposit : 0) << one.incident;
    EXPECT_EQ(one.fenced_lost, 0) << one.incident;
    EXPECT_EQ(one.first_refused, one.two_holders) << one.incident;
  }
  // A naive lock fails whenever a majority forgets it. Only a pause gives xatm's two holders.
  EXPECT_EQ(two_naive_holders,
            (std::vector{true, false, true, false, true, false, true, true, true}));
  EXPECT_EQ(two_holders, (std::vector{false, false, false, false, false, false, true, true, true}));
}

TEST(CacheShop, IsStaleUntilExpiryAfterAFailedDeleteUnlessTheQueueRepeatsIt) {
  const Servers servers;
  const Sandbox sandbox{{"binlog", "redlock"}};
  cache::Shop shop{servers, sandbox};
  const auto longest = [&](cache::Strategy strategy, double failing, double expiry_ms) {
    const cache::Trade trade{.turn = Milliseconds{200}, .expiry = Milliseconds{expiry_ms}};
    return shop.take_turn(trade, strategy, {.failing_deletes = failing}, 1).counters["longest_ms"];
  };
  EXPECT_EQ(longest(cache::Strategy::delete_after, 0, 1000), 0);
  EXPECT_GT(longest(cache::Strategy::delete_after, 1, 1000), 500);
  EXPECT_LT(longest(cache::Strategy::binlog, 0.3, 60'000), 30'000);
}

}  // namespace
}  // namespace xatm::bench
