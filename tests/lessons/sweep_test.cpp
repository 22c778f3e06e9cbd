#include "lessons/kit/sweep.hpp"

#include <gtest/gtest.h>

namespace xatm::bench {
namespace {

TEST(Sweep, CountsRiseByEqualRatiosAndNeverRepeat) {
  EXPECT_EQ(counts_up_to(16, 5), (std::vector<std::size_t>{1, 2, 4, 8, 16}));
  EXPECT_EQ(counts_up_to(2, 10), (std::vector<std::size_t>{1, 2}));
  EXPECT_EQ(counts_up_to(1, 3), (std::vector<std::size_t>{1}));
}

TEST(Sweep, StepsRiseByEqualDistancesAndNeverRepeat) {
  EXPECT_EQ(steps_up_to(1.5, 4), (std::vector<double>{0, 0.5, 1, 1.5}));
  EXPECT_EQ(steps_up_to(0, 4), (std::vector<double>{0}));
}

TEST(Sweep, TheCaveatNamesOnlyWhatTheCpusBound) {
  Standings standings;
  standings.add("calm", 1, {{}, {{"cpu_share", 0.4}}});
  standings.add("busy", 1, {{}, {{"cpu_share", 0.95}}});

  EXPECT_EQ(saturation_caveat(standings, {{"calm", {}}}), std::nullopt);
  const std::string caveat = saturation_caveat(standings, {{"calm", {}}, {"busy", {}}}).value();
  EXPECT_TRUE(caveat.ends_with(": busy.")) << caveat;
}

}  // namespace
}  // namespace xatm::bench
