// The scripts that the lesson on anomalies plays.

#include <gtest/gtest.h>

#include "lessons/anomalies/scripts.hpp"

namespace xatm::bench::anomalies {
namespace {

class ScriptedAnomaly : public testing::TestWithParam<Anomaly> {};

TEST_P(ScriptedAnomaly, AppearsWithItsFixOffAndVanishesWithItOn) {
  const Servers servers;
  const Anomaly& anomaly = GetParam();

  const Sighting off = play(anomaly, servers, Fix::off);
  EXPECT_TRUE(off.appeared);
  EXPECT_EQ(std::abs(off.cents - anomaly.right_cents),
            anomaly.key == "dirty_write" ? small_payment : large_payment)
      << "it should be wrong by the one payment that the script mishandles";

  const Sighting on = play(anomaly, servers, Fix::on);
  EXPECT_FALSE(on.appeared);
  EXPECT_EQ(on.cents, anomaly.right_cents);
}

INSTANTIATE_TEST_SUITE_P(Lessons, ScriptedAnomaly,
                         testing::ValuesIn(catalogue().begin(), catalogue().end()),
                         [](const auto& row) { return std::string{row.param.key}; });

}  // namespace
}  // namespace xatm::bench::anomalies
