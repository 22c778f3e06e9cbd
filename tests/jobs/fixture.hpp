#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>

#include "jobs/import.hpp"
#include "servers/fixture.hpp"
#include "support/background.hpp"
#include "support/job/log_fault.hpp"

namespace xatm::test {

inline std::int64_t cents_of(Database& database, int account) { return database.cents(account); }

/// The resources that a job writes.
struct Reach {
  const char* name;
  Strings resources;
};

inline const auto every_reach =
    testing::Values(Reach{"TwoDatabases", {"orders", "ledger"}}, Reach{"OnlyMysql", {"orders"}},
                    Reach{"OnlyPostgres", {"ledger"}});

/// Kills a job at the message that `fault` picks out. `start` sets it going, and returns it.
inline void kill_at(Database& database, Fault fault, const std::function<Child&()>& start) {
  fault.effect = Effect::hold;
  Trap& trap = database.proxy().set(fault);
  Child& job = start();
  EXPECT_TRUE(trap.wait_for_hits()) << fault.text << " was never sent:\n" << job.out();
  job.kill();
  trap.release(Effect::cut);
}

/// What job/main.cpp is to do.
struct Orders {
  int items = 0;
  Strings resources{"orders", "ledger"};
  int chunk_size = 10;
  int workers = 1;
  int ceiling = items;
  std::optional<LogFault> fault{};

  [[nodiscard]] std::string line() const {
    return fmt::format("{} {} {} {} {} {} {}\n", items, chunk_size, workers, ceiling,
                       fault ? static_cast<int>(fault->call) : -1,
                       fault ? static_cast<int>(fault->moment) : 0, fmt::join(resources, " "));
  }
};

/// Has the table that import_of() fills.
class ImportTest : public ManagerTest {
 protected:
  ImportTest() {
    orders().create_table("entry (number INT NOT NULL)");
    ledger().create_table("entry (number INT NOT NULL)");
  }

  [[nodiscard]] Arguments batch_job() const { return {XATM_BATCH_JOB, config_file()}; }

  int entries(const std::string& resource = "ledger") {
    return static_cast<int>(database(resource).sql().number("SELECT COUNT(*) FROM entry"));
  }

  /// The numbers 1 to `last` are there exactly once, and no others.
  void expect_entries(int last, const Strings& resources = {"orders", "ledger"}) {
    const std::string count = std::to_string(last);
    for (const std::string& resource : resources) {
      EXPECT_EQ(database(resource)
                    .sql()
                    .run("SELECT COUNT(*), COUNT(DISTINCT number), MIN(number), MAX(number) "
                         "FROM entry")
                    .at(0),
                (Strings{count, count, "1", count}))
          << "on " << resource;
    }
  }
};

}  // namespace xatm::test
