// A transaction's timeout, while its connection is still being made.

#include "servers/fixture.hpp"

namespace xatm::test {
namespace {

class SlowConnect : public ServerTest {
 protected:
  /// Only the deadline can end a wait before the test's own patience does.
  SlowConnect() {
    config().connect_timeout = config().reply_timeout = config().recovery_interval = 2 * patience;
    manager();
  }

  void expect_timeout() {
    const auto start = std::chrono::steady_clock::now();
    const Error error = error_from([&] {
      manager().run({.timeout = 500ms}, [](Transaction& tx) { transfer(tx, 1, {resource()}); });
    });
    EXPECT_EQ(error.code(), Errc::timeout);
    EXPECT_LT(std::chrono::steady_clock::now() - start, patience);
  }

  void expect_cut_at(const std::string& text) {
    Trap& trap = db().proxy().hold(text);
    expect_timeout();
    EXPECT_TRUE(trap.wait_for_hits());
    trap.release();
    EXPECT_EQ(fate(1), Fate::absent);
    expect_transfer_commits(1);
  }
};

TEST_P(SlowConnect, IsCutDuringTheLogin) { expect_cut_at(""); }

TEST_P(SlowConnect, IsCutDuringTheSessionsSetUp) { expect_cut_at("lock_"); }

TEST_P(SlowConnect, IsCutWhileTheAnchorIsChecked) { expect_cut_at("xatm_anchor"); }

TEST_P(SlowConnect, LeavesNoMoreAttemptsBehindThanThePoolHolds) {
  close_manager();
  config().pool_size = 2;
  manager();
  const int before = db().proxy().connections();
  Trap& trap = db().proxy().on_every(db().name(), Effect::hold);
  for (int attempt = 0; attempt < 4; ++attempt) {
    expect_timeout();
  }
  EXPECT_EQ(db().proxy().connections() - before, 2);
  trap.release();
  close_manager();  // with those two still under way
  EXPECT_TRUE(eventually([&] { return db().sessions().empty(); }));
}

TEST_P(SlowConnect, ThatFailsInTimeGivesItsOwnError) {
  db().proxy().disconnect();
  Transaction tx = manager().begin({.timeout = patience});
  EXPECT_EQ(error_from([&] { static_cast<void>(tx.on(resource())); }).code(), Errc::unreachable);
  db().proxy().reconnect();
}

INSTANTIATE_TEST_SUITE_P(On, SlowConnect, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
