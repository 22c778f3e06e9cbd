// The xatm command on the records that a real Runner leaves.

#include <atomic>
#include <xatm/flex/runner.hpp>

#include "servers/fixture.hpp"

namespace xatm::test {
namespace {

using State = flex::Outcome::State;

class FlexCommand : public ManagerTest {
 protected:
  FlexCommand() { config().recovery_interval = 20ms; }

  /// Its saga takes a cent from "orders", and cannot give it to "ledger" until mend().
  flex::Runner make_runner(const flex::Retry& retry) {
    const auto debit = [](Branch& branch, const flex::Call&) { branch.exec(add_cents(1, -1)); };
    const auto credit = [this](Branch& branch, const flex::Call&) {
      branch.exec(mended_ ? add_cents(1, 1) : "UPDATE nowhere SET cents = 1");
    };
    const flex::Saga saga{"move",
                          {{"debit", "orders", debit}, {"credit", "ledger", credit}},
                          flex::Saga::Recovery::forward};
    return {manager(), {.sagas = {saga}, .retry = retry}};
  }

  void mend() { mended_ = true; }
  std::int64_t credited() { return ledger().total_cents() - account_count * opening_cents; }

  static bool reaches(flex::Runner& runner, State state) {
    return eventually([&] { return runner.find("key").value().state == state; });
  }

 private:
  std::atomic<bool> mended_ = false;
};

TEST_F(FlexCommand, a_parked_saga_keeps_its_key_and_is_retried) {
  flex::Runner runner = make_runner({.attempts = 1});
  const std::string id = runner.run("move", {}, {.once = "key"}).id;
  ASSERT_TRUE(reaches(runner, State::parked));
  EXPECT_TRUE(exited(xatm({"status"}), 4, "retry " + id));
  EXPECT_TRUE(exited(xatm({"prune", "--older-than", "1ms", "--yes"}), 0, "pruned 0 once keys"));

  mend();
  EXPECT_TRUE(exited(xatm({"retry", id}), 0));
  EXPECT_TRUE(reaches(runner, State::done));
  EXPECT_EQ(credited(), 1);
  EXPECT_TRUE(eventually([&] { return exited(xatm({"status"}), 0, "nothing is unfinished"); }));
  EXPECT_TRUE(exited(xatm({"prune", "--older-than", "1ms", "--yes"}), 0, "pruned 1 once key"));
}

TEST_F(FlexCommand, a_dismissed_saga_stays_where_it_stood) {
  flex::Runner runner = make_runner({.attempts = 1});
  const std::string id = runner.run("move", {}, {.once = "key"}).id;
  ASSERT_TRUE(reaches(runner, State::parked));
  mend();
  EXPECT_TRUE(exited(xatm({"dismiss", id, "--yes"}), 0));
  EXPECT_TRUE(reaches(runner, State::dismissed));
  EXPECT_TRUE(exited(xatm({"status"}), 0));
  EXPECT_EQ(credited(), 0);
  ledger().sql().run(add_cents(1, 1));
}

TEST_F(FlexCommand, a_saga_that_keeps_failing_shows_its_step_and_error) {
  flex::Runner runner = make_runner({.attempts = 1000, .first_pause = 5ms, .longest_pause = 200ms});
  const std::string id = runner.run("move", {}, {.once = "key"}).id;
  ASSERT_TRUE(eventually([&] { return exited(xatm({"status"}), 3, id + " keeps failing"); }));
  EXPECT_TRUE(exited(xatm({"status"}), 3, R"(going forward, at "credit" on ledger (2 of 2))"));
  EXPECT_TRUE(exited(xatm({"status"}), 3, "nowhere"));
  EXPECT_TRUE(exited(xatm({"status", "--json"}), 3,
                     R"("stuck":true,"step":"credit","steps":[)"
                     R"({"name":"debit","resource":"orders","state":"applied"},)"
                     R"({"name":"credit","resource":"ledger","state":"waiting"}])"));
  mend();
  EXPECT_TRUE(reaches(runner, State::done));
  EXPECT_TRUE(eventually([&] { return exited(xatm({"status", "--json"}), 0, R"("flex":[])"); }));
}

TEST_F(FlexCommand, an_unfinished_saga_shows_and_outlives_adoption) {
  {
    flex::Runner runner =
        make_runner({.attempts = 1000, .first_pause = 5ms, .longest_pause = 50ms});
    EXPECT_EQ(runner.run("move", {}, {.once = "key"}).state, State::pending);
    EXPECT_TRUE(exited(xatm({"status", "--json"}), 0, "\"flex_runs\":1"));
  }
  close_manager();
  EXPECT_TRUE(exited(xatm({"status"}), 3, "1 flexible run waits for the job"));
  EXPECT_TRUE(exited(xatm({"recover"}), 3, "1 flexible run waits for the job"));

  std::filesystem::copy(config().log, directory() / "moved");
  config().log = directory() / "moved";
  EXPECT_TRUE(
      eventually([&] { return orders().sessions().empty() && ledger().sessions().empty(); }));
  EXPECT_TRUE(exited(xatm({"adopt", "--yes"}), 3, "adopted"));
  mend();
  flex::Runner runner = make_runner({});
  EXPECT_TRUE(reaches(runner, State::done));
  EXPECT_EQ(credited(), 1);
}

}  // namespace
}  // namespace xatm::test
