#include "protocol/failover.hpp"

#include <gtest/gtest.h>

namespace xatm::detail {
namespace {

using Synchronous = Standbys::Synchronous;

TEST(FailoverRules, AStandbyIsSynchronousOnlyIfNoCommitCanPassItBy) {
  struct Case {
    const char* setting;
    std::vector<WalReceiver> connected;
    Synchronous expected;
  };
  const WalReceiver subscriber{"feed", WalReceiver::Kind::logical};
  for (const Case& row : std::vector<Case>{
           {"", {{"a"}}, Synchronous::none},
           {"*", {{"a"}}, Synchronous::all},
           {"*", {{"a"}, {"b"}}, Synchronous::none},
           {"*", {{"a"}, subscriber}, Synchronous::none},
           {"A", {{"a"}, subscriber}, Synchronous::all},
           {"a", {{"a"}, {"b"}}, Synchronous::named},
           {"a", {{"a"}, {"a"}}, Synchronous::none},
           {"a, b", {{"a"}, {"b"}}, Synchronous::none},
           {"FIRST 1 (a, b)", {{"a"}}, Synchronous::all},
           {"ANY 1 (a, b)", {{"a"}, {"b"}}, Synchronous::none},
           {"any 2(a,b)", {{"a"}, {"b"}}, Synchronous::all},
           {"2 (a, b)", {{"a"}, {"b"}, {"2"}}, Synchronous::named},
           {R"x("a, (""b"")")x", {{R"x(a, ("b"))x"}}, Synchronous::all},
       }) {
    EXPECT_EQ(synchronous_standbys(row.setting, row.connected).synchronous, row.expected)
        << row.setting;
  }
}

TEST(FailoverRules, OnlyTheNextTimelineOfAPromotedStandbyIsFollowed) {
  const PrimaryRecord record{{"s", 2}, {Synchronous::all, {"a"}}, {}};
  EXPECT_TRUE(holds_every_commit(record, {{"s", 2}}));
  EXPECT_TRUE(holds_every_commit(record, {{"s", 3}, {}, Promotion{}}));
  EXPECT_FALSE(holds_every_commit(record, {{"s", 3}}));
  EXPECT_FALSE(holds_every_commit(record, {{"s", 3}, {}, Promotion{"cascaded", "a"}}));
  for (const ServerIdentity& server : {ServerIdentity{"s", 1}, {"s", 4}, {"t", 3}}) {
    EXPECT_FALSE(holds_every_commit(record, {server, {}, Promotion{}})) << to_string(server);
  }
}

TEST(FailoverRules, ALossIsNeverDatedLaterThanTheAnchorShows) {
  const auto write = [](std::uint64_t number) {
    return AnchorWrite{{Epoch{1}, WriteCount{number}}, Timestamp{std::chrono::seconds{number}}};
  };
  PrimaryRecord record;
  for (std::uint64_t number = 1; number <= 1000; ++number) {
    note_anchor_write(record, write(number));
  }
  EXPECT_LE(record.history.size(), 32U);
  for (std::uint64_t number = 1; number <= 1000; ++number) {
    const MissingSince since = missing_since(record, write(number).mark).value();
    EXPECT_EQ(since.bound, MissingSince::Bound::then);
    EXPECT_LE(since.time, write(number).time);
  }
  EXPECT_EQ(missing_since(record, write(1000).mark).value().time, write(1000).time);
  EXPECT_EQ(missing_since(record, {}).value().bound, MissingSince::Bound::earlier);
}

}  // namespace
}  // namespace xatm::detail
