#include <gtest/gtest.h>

#include "protocol/identity.hpp"
#include "protocol/recovery_plan.hpp"
#include "resource/sql/mysql/driver.hpp"

namespace xatm::detail {
namespace {

using Kind = Mismatch::Kind;
using Kinds = std::vector<Kind>;

constexpr LogId log_id{7};
constexpr DatabaseId orders{1};
constexpr DatabaseId ledger{2};
constexpr Epoch dead{1};
constexpr Epoch alive{2};
constexpr Epoch own{3};

TxId id_in(Epoch epoch, std::uint64_t sequence = 1) {
  return {{"job", log_id, epoch}, Sequence{sequence}};
}

Xid branch(const TxId& id, DatabaseId database = orders) {
  return {id, database, SessionId{40}, WriteCount{10}};
}

class Recovery : public testing::Test {
 public:
  Recovery() {
    log.header = {"job", log_id, {}, own, std::nullopt};
    log.writes = WriteCount{20};
    log.epochs = {{dead, {}}, {alive, {}}, {own, {}}};
    log.databases = {{orders, {"orders", mark}}, {ledger, {"ledger", mark}}};
  }

  void decide(const TxId& id) {
    log.decisions[id].participants = {{orders, {}, std::nullopt}, {ledger, {}, std::nullopt}};
  }

  [[nodiscard]] std::optional<Decision> step_for(const TxId& id) const {
    const auto steps = plan_steps(log, owners, {orders, {branch(id)}, {}, std::nullopt});
    return steps.empty() ? std::nullopt : std::optional{steps[0].decision};
  }

  [[nodiscard]] Kinds judged() const {
    Kinds kinds;
    for (const Mismatch& mismatch : judge("job", {&log, &log}, seen)) {
      kinds.push_back(mismatch.kind);
    }
    return kinds;
  }

  const Mark mark{own, WriteCount{15}};
  LogState log;
  Owners owners{log_id, own, {alive, own}, Owners::Own{own, Sequence{5}, {Sequence{4}}}};
  std::vector<Listing> listings{{orders, {}, {}, std::nullopt}, {ledger, {}, {}, std::nullopt}};
  std::vector<Sighting> seen{
      {"orders", Sighting::Contact::reached, Anchor{log_id, orders, mark}, {}},
      {"ledger", Sighting::Contact::reached, Anchor{log_id, ledger, mark}, {}}};
};

TEST_F(Recovery, CommitsTheDecidedAndRollsBackTheRestOfADeadOwner) {
  decide(id_in(dead, 1));
  EXPECT_EQ(step_for(id_in(dead, 1)), Decision::commit);
  EXPECT_EQ(step_for(id_in(dead, 2)), Decision::rollback);
}

TEST_F(Recovery, LeavesWhatSomeoneMayStillBeDriving) {
  decide(id_in(alive));
  EXPECT_EQ(step_for(id_in(alive)), std::nullopt);
  EXPECT_EQ(step_for(id_in(alive, 2)), std::nullopt);
  EXPECT_EQ(step_for(id_in(Epoch{4})), std::nullopt) << "began after the owners were read";
  EXPECT_EQ(step_for(id_in(own, 4)), std::nullopt) << "in flight";
  EXPECT_EQ(step_for(id_in(own, 6)), std::nullopt) << "issued after the snapshot";
  EXPECT_EQ(step_for(id_in(own, 5)), Decision::rollback);
}

TEST_F(Recovery, PresumesNothingOfAnotherLogsBranch) {
  EXPECT_EQ(step_for({{"job", LogId{8}, dead}, Sequence{1}}), std::nullopt);
}

TEST_F(Recovery, WaitsForASessionThatTheFenceStillSees) {
  EXPECT_TRUE(
      plan_steps(log, owners, {orders, {branch(id_in(dead))}, {SessionId{40}}, std::nullopt})
          .empty());
  listings[0].lingering = {SessionId{40}};
  EXPECT_TRUE(plan_retirement(log, owners, listings).epochs.empty());
}

TEST_F(Recovery, RetiresOnlyWhatEveryDatabaseWasScannedWithout) {
  decide(id_in(dead));
  decide(id_in(alive));
  const Retirement all = plan_retirement(log, owners, listings);
  EXPECT_EQ(all.decisions, std::vector{id_in(dead)});
  EXPECT_EQ(all.epochs, std::vector{dead});

  listings[1].branches = {branch(id_in(dead), ledger)};
  EXPECT_TRUE(plan_retirement(log, owners, listings).empty());
  listings.pop_back();
  EXPECT_TRUE(plan_retirement(log, owners, listings).empty());
}

TEST_F(Recovery, KeepsATombstoneUntilTheServerHasRestarted) {
  decide(id_in(dead));
  log.epochs.erase(dead);
  listings[0].boot = BootId{100};
  const Retirement first = plan_retirement(log, owners, listings);
  EXPECT_TRUE(first.decisions.empty());
  log.decisions = first.tombstones;
  EXPECT_TRUE(plan_retirement(log, owners, listings).empty());
  EXPECT_EQ(step_for(id_in(dead)), Decision::commit) << "should the branch come back";

  listings[0].boot = BootId{200};
  EXPECT_EQ(plan_retirement(log, owners, listings).decisions, std::vector{id_in(dead)});
}

TEST_F(Recovery, TrustsWhatBelongsTogetherUnderAnyResourceNames) {
  std::swap(seen[0].resource, seen[1].resource);
  seen.push_back({"new", Sighting::Contact::reached, std::nullopt, {}});
  EXPECT_EQ(judged(), Kinds{});
}

TEST_F(Recovery, TellsALostLogFromAFirstRun) {
  EXPECT_EQ(judge("job", {}, seen).at(0).kind, Kind::lost_log);
  seen[0].anchor = seen[1].anchor = std::nullopt;
  EXPECT_TRUE(judge("job", {}, seen).empty());
  seen[1].branches = {branch(id_in(dead))};
  EXPECT_EQ(judge("job", {}, seen).at(0).kind, Kind::lost_log);
}

TEST_F(Recovery, AnOlderLogCannotCatchUpWithABranchThatWasOutOfReach) {
  seen[1].branches = {branch(id_in(dead), ledger)};
  EXPECT_EQ(judged(), Kinds{});
  log.epochs[dead].closed_at = WriteCount{9};
  EXPECT_EQ(judged(), Kinds{Kind::older_log});
}

TEST_F(Recovery, WritesBetweenTheTwoReadingsRaiseNoAlarm) {
  LogState before = log;
  before.writes = WriteCount{5};
  before.databases[orders].anchored = before.databases[ledger].anchored = {};
  log.databases[orders].anchored = {own, WriteCount{19}};
  EXPECT_TRUE(judge("job", {&before, &log}, seen).empty());
  EXPECT_EQ(judged(), Kinds{Kind::restored_database});
}

TEST_F(Recovery, AnUnreachableResourceMayAccountForOneMissingDatabase) {
  seen[1] = {"ledger", Sighting::Contact::failed, std::nullopt, {}};
  EXPECT_EQ(judged(), Kinds{});
  seen[0].anchor.reset();
  EXPECT_EQ(judged(), Kinds{Kind::swapped_database});
  seen.erase(seen.begin());
  EXPECT_EQ(judged(), Kinds{Kind::removed_database});
}

TEST(InnodbStatus, ShowsWhichSessionsStillHoldAPreparedTransaction) {
  const std::string start =
      "LATEST DETECTED DEADLOCK\nTRANSACTION 5, ACTIVE 1 sec\nMariaDB thread id 3, OS thread\n"
      "---TRANSACTION 81, ACTIVE (PREPARED) 2 sec recovered trx\n2 lock struct(s)\n"
      "---TRANSACTION 82, ACTIVE 0 sec\nMariaDB thread id 11, OS thread\nSELECT '(PREPARED)'\n"
      "---TRANSACTION 83, ACTIVE (PREPARED) 0 sec\n2 lock struct(s)\nMariaDB thread id 12, OS\n";
  const std::string end = "END OF INNODB MONITOR OUTPUT\n";
  EXPECT_EQ(mysql::prepared_sessions(start + end), std::set{SessionId{12}});
  EXPECT_EQ(mysql::prepared_sessions(start + "... truncated...\n" + end), std::nullopt);
  EXPECT_EQ(mysql::prepared_sessions(start), std::nullopt);
}

}  // namespace
}  // namespace xatm::detail
