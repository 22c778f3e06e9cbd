// Moving rows from one server to the other with the command.

#include <random>

#include "batch/fixture.hpp"
#include "support/setting.hpp"

namespace xatm::test {
namespace {

class Archive : public ServerTest {
 protected:
  Archive() {
    for (Database* each : {&orders(), &ledger()}) {
      each->create_table(
          fmt::format("payment (region VARCHAR(8){0}, code VARCHAR(20){0}, id INT NOT NULL, "
                      "version INT NOT NULL, PRIMARY KEY (region, code))",
                      each->server() == Server::mysql ? " COLLATE utf8mb4_unicode_ci" : ""));
    }
  }

  Database& archive() { return database(other_server()); }

  /// Their order by bytes is not their order on MySQL.
  static std::pair<std::string, std::string> key_of(int id) {
    constexpr std::array regions{"a", "B", "Ärm", "z", "o''k"};
    return {regions.at(id % regions.size()), fmt::format("{}{}", id % 2 == 0 ? "k" : "L", id)};
  }

  /// Until it is stopped, it raises versions, and notes each that it has committed.
  void amend(const std::stop_token& stop, std::vector<int>& versions) {
    const auto session = db().connect();
    std::mt19937 random{2};
    while (!stop.stop_requested()) {
      const int id = 1 + static_cast<int>(random() % (versions.size() - 1));
      const auto [region, code] = key_of(id);
      const std::string where = fmt::format(" WHERE region = '{}' AND code = '{}'", region, code);
      try {
        const Strings found = session->column(fmt::format(
            "BEGIN; UPDATE payment SET version = version + 1{0}; SELECT version FROM payment{0}",
            where));
        session->run("COMMIT");
        versions[id] = found.empty() ? versions[id] : std::stoi(found[0]);
      } catch (const std::runtime_error&) {
        session->run("ROLLBACK");  // a killed job's branch held the row
      }
    }
  }
};

TEST_P(Archive, KilledAgainAndAgainLeavesEachRowInOneTableAtItsLatest) {
  const int rows = setting("XATM_ARCHIVE_ROWS", 5000);
  const int kills = setting("XATM_ARCHIVE_KILLS", 5);
  fill(db(), "payment", rows, [](int id) {
    return fmt::format("'{}', '{}', {}, 0", key_of(id).first, key_of(id).second, id);
  });
  std::mt19937 random{1};
  const auto archiving = [&] {
    return command({"batch", "--run", "archive", "--from", resource(), "payment", "--where",
                    "id % 10 <> 0", "--into", other_resource(), "payment", "--delete", "--workers",
                    std::to_string(1 + random() % 2), "--chunk-size",
                    std::to_string(rows / 500 + random() % (rows / 200))});
  };
  std::vector<int> versions(rows + 1);
  std::jthread amending{[&](const std::stop_token& stop) { amend(stop, versions); }};
  int left_prepared = 0;
  for (int kill = 1; kill <= kills; ++kill) {
    Child job{archiving()};
    ASSERT_TRUE(eventually(
        [&] {
          return !job.running() ||
                 archive().sql().number("SELECT COUNT(*) FROM payment") >= rows / 2 / kills * kill;
        },
        2min));
    std::this_thread::sleep_for(std::chrono::microseconds{random() % 10'000});
    job.kill();
    ASSERT_TRUE(exited(job.finish(), killed_status));
    left_prepared += prepared().empty() ? 0 : 1;
  }
  EXPECT_TRUE(exited(Child{archiving()}.finish(300s), 0, "0 left"));
  amending.request_stop();
  amending.join();

  std::vector<int> found(rows + 1, -1);
  for (Database* each : {&db(), &archive()}) {
    for (const Strings& row : each->sql().run("SELECT id, version FROM payment")) {
      const int id = std::stoi(row[0]);
      ASSERT_EQ(id % 10 == 0, each == &db()) << id;
      found[id] = std::stoi(row[1]);
    }
  }
  found[0] = 0;
  EXPECT_TRUE(found == versions);
  const auto amended = std::ranges::count_if(versions, [](int version) { return version > 0; });
  EXPECT_GT(amended, 0);
  fmt::print("{} rows, {} of them amended; {} of {} kills left prepared branches\n", rows, amended,
             left_prepared, kills);
}

INSTANTIATE_TEST_SUITE_P(From, Archive, both_servers, server_name);

using Readme = ManagerTest;

TEST_F(Readme, ArchivesWithOneCommand) {
  orders().create_table("payment (id INT PRIMARY KEY, made DATE)");
  ledger().create_table("old_payment (made DATE, id INT PRIMARY KEY)");
  orders().sql().run(
      "INSERT INTO payment VALUES (1, '2025-12-31'), (2, '2026-01-01'), (3, '2024-02-29')");
  const std::string page = contents_of(XATM_SOURCE_DIR "/README.md");
  const std::size_t begin = page.find("\nxatm batch ");
  const std::string path = std::filesystem::path{command({}).front()}.parent_path();
  const Finished end = run_command(
      {"env", "XATM_CONFIG=" + config_file().string(), "bash", "-c",
       fmt::format("PATH={}{}", path, page.substr(begin, page.find("```", begin) - begin))});
  EXPECT_TRUE(exited(end, 0, "2 applied"));
  EXPECT_EQ(rows_in(orders(), "SELECT * FROM payment"), "2|2026-01-01");
  EXPECT_EQ(rows_in(ledger(), "SELECT id, made FROM old_payment ORDER BY id"),
            "1|2025-12-31 3|2024-02-29");
}

}  // namespace
}  // namespace xatm::test
