// Long runs. XATM_SOAK_KILLS, XATM_SOAK_COMMITS and XATM_SOAK_SEED override their defaults.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <set>
#include <sstream>
#include <xatm/xatm.hpp>

#include "support/checks.hpp"
#include "support/rig.hpp"
#include "support/setting.hpp"
#include "support/transfer.hpp"

namespace xatm::test {
namespace {

using Numbers = std::set<std::int64_t>;

Numbers journal_of(Database& database) {
  Numbers numbers;
  for (const std::string& number : database.sql().column("SELECT number FROM journal")) {
    numbers.insert(std::stoll(number));
  }
  return numbers;
}

std::vector<std::int64_t> missing_from(const Numbers& found, const Numbers& expected) {
  std::vector<std::int64_t> missing;
  std::set_difference(expected.begin(), expected.end(), found.begin(), found.end(),
                      std::back_inserter(missing));
  return missing;
}

class Soak : public testing::Test, protected Rig {
 protected:
  /// Installs xatm and builds the job on that package, all outside the checkout.
  std::string build_job() const {
    const std::string prefix = directory() / "prefix";
    const std::string source = directory() / "source";
    const std::string build = directory() / "build";
    std::filesystem::copy(XATM_JOB_SOURCE_DIR, source);
    run_checked({XATM_CMAKE, "--install", XATM_BUILD_DIR, "--prefix", prefix});
    run_checked({XATM_CMAKE, "-S", source, "-B", build, "-G", "Ninja",
                 "-DCMAKE_PREFIX_PATH=" + prefix, std::string{"-DCMAKE_CXX_COMPILER="} + XATM_CXX,
                 std::string{"-DCMAKE_CXX_FLAGS="} + XATM_CXX_FLAGS,
                 std::string{"-DCMAKE_EXE_LINKER_FLAGS="} + XATM_LINKER_FLAGS},
                5min);
    run_checked({XATM_CMAKE, "--build", build}, 5min);
    return build + "/transfers";
  }

  /// Both databases hold every acknowledged transfer, the same others, and the money to match.
  void expect_nothing_lost(const Numbers& acknowledged) {
    const std::vector<std::int64_t> none;
    const Numbers paid = journal_of(orders());
    const Numbers received = journal_of(ledger());
    EXPECT_EQ(missing_from(paid, acknowledged), none) << "lost on MySQL";
    EXPECT_EQ(missing_from(paid, received), none) << "on PostgreSQL only";
    EXPECT_EQ(missing_from(received, paid), none) << "on MySQL only";
    EXPECT_EQ(ledger().total_cents(), account_count * opening_cents + std::ssize(received));
  }
};

TEST_F(Soak, AJobOnTheInstalledPackageSurvivesRandomKills) {
  const int kills = setting("XATM_SOAK_KILLS", 200);
  const int seed = setting("XATM_SOAK_SEED", 1);
  fmt::print("{} kills, seed {}\n", kills, seed);
  std::mt19937 random(static_cast<unsigned>(seed));
  config().resources.at("orders").url = orders().direct_url();
  config().resources.at("ledger").url = ledger().direct_url();
  const std::string program = build_job();

  Numbers acknowledged;
  int left_in_doubt = 0;
  for (std::int64_t round = 0; round < kills && !HasFailure(); ++round) {
    Child job{{program, config_file(), std::to_string(round * 1'000'000)}};
    // One kill in four is timed from the start, and so may land in the recovery of the last one.
    if (random() % 4 != 0) {
      EXPECT_TRUE(eventually([&] { return !job.out().empty(); })) << "no transfer commits";
    }
    std::this_thread::sleep_for(std::chrono::microseconds{random() % 200'000});
    job.kill();
    const Finished end = job.finish();
    EXPECT_EQ(end.status, killed_status);
    EXPECT_EQ(end.err, "");
    // A kill can cut the last line short.
    std::istringstream lines{end.out.substr(0, end.out.rfind('\n') + 1)};
    std::string word;
    for (std::int64_t number = 0; lines >> word >> number;) {
      acknowledged.insert(number);
    }
    left_in_doubt += prepared().empty() ? 0 : 1;
  }

  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  expect_nothing_lost(acknowledged);
  EXPECT_GT(left_in_doubt, 0) << "no kill landed inside a commit";
  fmt::print("{} transfers acknowledged; {} kills left prepared branches\n", acknowledged.size(),
             left_in_doubt);
}

// MariaDB can answer OK to a commit from another connection, and commit nothing, while it tears
// down the branch's own. The proxy cuts the client's side at each branch's first XA COMMIT, so the
// teardown begins only with the library's own KILL, just before it commits from elsewhere.
TEST_F(Soak, TheFenceLosesNoCommitWhileTheOwnersConnectionIsTornDown) {
  const int commits = setting("XATM_SOAK_COMMITS", 4000);
  const auto deadline = std::chrono::steady_clock::now() + 15min;
  auto first_try = [seen = std::set<std::string>{}](std::string_view message) mutable {
    return seen.emplace(message).second;
  };
  const Trap& cuts = orders().proxy().set({.text = messages_to(Server::mysql).commit,
                                           .effect = Effect::cut_client,
                                           .nth = Fault::every,
                                           .only_if = first_try});
  config().resources.at("ledger").url = ledger().direct_url();
  Manager manager{config()};

  std::atomic<int> next = 0;
  std::atomic<int> pending = 0;
  on_threads(8, [&](int) {
    for (int number = 0; (number = next++) < commits && !HasFailure();) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline) << "out of time at commit " << number;
      Receipt receipt;
      ASSERT_NO_THROW(receipt = manager.run([&](Transaction& tx) { transfer(tx, number); }));
      pending += static_cast<int>(receipt.pending.size());
    }
  });

  EXPECT_TRUE(eventually([&] { return prepared().empty(); }));
  EXPECT_GE(cuts.hits(), commits);
  EXPECT_EQ(std::ssize(journal_of(ledger())), commits);
  expect_nothing_lost({});
  fmt::print("{} connections cut; {} commits left to background recovery\n", cuts.hits(),
             pending.load());
}

}  // namespace
}  // namespace xatm::test
