#include "lock/fixture.hpp"

namespace xatm::test {
namespace {

using LockCommand = AnyLock;

TEST_P(LockCommand, EightProcessesThatEachOutlastTheTtlNeverOverlap) {
  std::list<Child> processes;
  for (int count = 0; count < 8; ++count) {
    processes.emplace_back(
        locked("echo in $XATM_LOCK_TOKEN >>$0; sleep 1.1; echo out $XATM_LOCK_TOKEN >>$0"));
  }
  for (Child& process : processes) {
    EXPECT_TRUE(exited(process.finish(), 0));
  }
  expect_turns(8);
}

TEST_P(LockCommand, AKilledHolderTakesItsCommandAlongAndItsLockFrees) {
  // etcd looks for expired leases every 500 ms. The rest is for a busy machine.
  constexpr auto slack = 500ms + 1s;
  Child holder{locked(R"(exec timeout 60 sh -c 'sleep 60 & echo $! >>$0; wait' $0)")};
  ASSERT_TRUE(has_lines(1));
  holder.kill();
  EXPECT_TRUE(client(10s).acquire(key, short_ttl + slack).held());
  EXPECT_TRUE(process_is_gone(lines().front()));
}

TEST_P(LockCommand, PassesOnArgumentsInputAndStatus) {
  const Finished echoed = run_xatm({"lock", "--server", url, key, "--", "printf", "%s|", "$HOME; *",
                                    "[a,b]", "", "--ttl", "--"});
  EXPECT_EQ(echoed.out + echoed.err, "$HOME; *|[a,b]||--ttl|--|");
  Child reader{locked(R"(read -r line; echo "$line $XATM_LOCK_KEY"; exit 42)", {})};
  reader.send("hello\n");
  EXPECT_TRUE(exited(reader.finish(), 42, "hello " + key));
  EXPECT_EQ(Child{locked("kill -PIPE $$", {})}.finish().status, 128 + SIGPIPE);
  EXPECT_TRUE(
      exited(run_xatm({"lock", "--server", url, key, "--", "/no/such"}), 127, "cannot run"));
  EXPECT_TRUE(listing(key).is_null());
}

TEST_P(LockCommand, PassesOnASignalOrLeavesTheQueueForIt) {
  Child holder{locked("trap 'exit 9' TERM; echo in >>$0; sleep 60 & wait", {})};
  ASSERT_TRUE(has_lines(1));
  Child waiter{locked("echo waiter >>$0", {})};
  ASSERT_TRUE(gets_waiters(1));
  ::kill(waiter.pid(), SIGTERM);
  EXPECT_EQ(waiter.finish().status, 128 + SIGTERM);
  EXPECT_EQ(listing(key).at("waiters"), 0);
  EXPECT_TRUE(
      exited(Child{locked("echo try >>$0", {"--wait", "0s"})}.finish(), 1, "held by another"));

  ::kill(holder.pid(), SIGTERM);
  EXPECT_EQ(holder.finish().status, 9);
  EXPECT_EQ(lines(), Strings{"in"});
  EXPECT_TRUE(listing(key).is_null());
}

TEST_P(LockCommand, KeepsTheLockForChildrenThatOutliveASignalledShell) {
  Child holder{locked(
      "(trap 'sleep 0.3; echo out >>$0; exit' TERM; echo in >>$0; sleep 60 & wait); true", {})};
  ASSERT_TRUE(has_lines(1));
  ::kill(holder.pid(), SIGTERM);
  const lock::Lock next = client(10s).acquire(key, patience);
  EXPECT_EQ(lines(), (Strings{"in", "out"}));
}

TEST_P(LockCommand, KillsACommandThatWillNotStopBeforeTheLockPassesOn) {
  Child holder{locked("trap '' TERM; sleep 60 & echo $! >>$0; wait",
                      {"--ttl", "2s", "--max-hold", "300ms"})};
  ASSERT_TRUE(has_lines(1));
  const lock::Lock next = client(10s).acquire(key, patience);
  EXPECT_TRUE(eventually([&] { return process_is_gone(lines().front()); }, 1s));
  EXPECT_TRUE(exited(holder.finish(), 3, "--max-hold is over"));
}

TEST_P(LockCommand, ListsALockAndBreaksItOnlyWhenConfirmed) {
  Child holder{locked("echo $XATM_LOCK_TOKEN >>$0; sleep 60", {"--ttl", "2s"})};
  ASSERT_TRUE(has_lines(1));
  EXPECT_TRUE(eventually([&] { return listing(key).at("renewals").as_int64() >= 2; }));
  const boost::json::value seen = listing(key);
  EXPECT_EQ(seen.at("holder").at("pid"), holder.pid());
  EXPECT_EQ(seen.at("token"), std::stoll(lines().front()));
  EXPECT_EQ(seen.at("ttl_seconds"), 2.0);
  EXPECT_LT(seen.at("age_seconds").as_int64(), patience.count());
  EXPECT_TRUE(
      exited(run_xatm({"locks", "--server", url}), 0, fmt::format("pid {} on ", holder.pid())));

  EXPECT_TRUE(exited(run_xatm({"unlock", "--server", url, key}), 4, "needs confirmation"));
  EXPECT_EQ(listing(key).at("broken"), false);
  EXPECT_TRUE(exited(run_xatm({"unlock", "--server", url, key, "--yes"}), 0, "broken"));
  EXPECT_TRUE(listing(key).is_null());
  EXPECT_TRUE(exited(holder.finish(), 3, "it was broken"));
  EXPECT_TRUE(exited(run_xatm({"unlock", "--server", url, key}), 0, "is not held"));
}

TEST_P(LockCommand, ABrokenLockPassesOnOnlyAfterItsHolderWasTold) {
  LossReport loss;
  const lock::Lock stubborn = client(2s).acquire(key, patience, loss.options());
  Child breaker{{XATM_COMMAND, "unlock", "--server", url, key, "--yes"}};
  const lock::Lock next = client(10s).acquire(key, patience);
  EXPECT_EQ(loss.within(0s), lock::Loss::revoked);
  EXPECT_TRUE(exited(breaker.finish(), 0));
}

INSTANTIATE_TEST_SUITE_P(On, LockCommand, every_kind, row_name);

using KilledAtOnce = OnKind<redis_kind>;

// strace holds xatm up after each fork, so the command runs before xatm has done anything more.
TEST_F(KilledAtOnce, XatmLeavesNoCommandRunning) {
  Arguments slowed = locked(
      "echo in >>$0; (sleep 2; echo child >>$0) & kill -9 $PPID; sleep 2; echo ran >>$0", {});
  slowed.insert(slowed.begin(),
                {"strace", "-o", "/dev/null", "-e", "inject=/clone|fork:delay_exit=300000"});
  EXPECT_NE(Child{slowed}.finish().status, 0);
  std::this_thread::sleep_for(2200ms);
  EXPECT_EQ(lines(), Strings{"in"});
}

TEST_F(KilledAtOnce, WithItsGuardXatmStillTakesItsCommandAlong) {
  Child holder{locked("echo $$ >>$0; exec sleep 20")};
  ASSERT_TRUE(has_lines(1));
  std::ifstream children{fmt::format("/proc/{0}/task/{0}/children", holder.pid())};
  pid_t guard = 0;
  ASSERT_TRUE(children >> guard);
  ASSERT_NE(std::to_string(guard), lines().front());
  ::kill(guard, SIGKILL);
  holder.kill();
  EXPECT_TRUE(eventually([&] { return process_is_gone(lines().front()); }, 5s));
}

TEST(LockTerminal, IsLentToACommandThatReadsItAndTakenBack) {
  Child session{
      {"script", "--quiet", "--return", "--command",
       fmt::format("{} lock --server $XATM_REDIS1_URL terminal -- sh -c 'read a; echo got $a' "
                   "| cat; read b; echo then $b",
                   XATM_COMMAND),
       "/dev/null"}};
  session.send("one\ntwo\n");
  EXPECT_TRUE(eventually([&] { return contains(session.out(), "then two"); })) << session.out();
  EXPECT_TRUE(exited(session.finish(), 0, "got one"));
}

}  // namespace
}  // namespace xatm::test
