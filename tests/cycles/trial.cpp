#include "cycles/trial.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <sstream>

#include "cycles/keys.hpp"

namespace xatm::test::cycles {

using namespace std::chrono_literals;

Trial::Trial(Isolation isolation, int commits, int seed)
    : isolation_{isolation}, commits_{commits}, random_{static_cast<unsigned>(seed)} {
  add_resource(resources.back(), Server::postgres);
  // The rows exist beforehand, as PostgreSQL takes an insert to conflict with reads of its page.
  std::array<std::string, resources.size()> rows;
  for (std::int64_t key = 0; key < first_live_key(commits) + 2 * live_keys; ++key) {
    rows.at(home_of(key)) += fmt::format(",({}, '')", key);
  }
  for (std::size_t home = 0; home < resources.size(); ++home) {
    Database& lists = database(resources.at(home));
    const bool mysql = lists.server() == Server::mysql;
    lists.create_table(fmt::format("list (id BIGINT PRIMARY KEY, elements TEXT NOT NULL) {}",
                                   mysql ? "" : "WITH (fillfactor = 10)"));
    lists.sql().run("INSERT INTO list VALUES " + rows.at(home).substr(1));
    ResourceConfig& resource = config().resources.at(resources.at(home));
    resource.url = lists.direct_url(mysql ? "ssl_mode=disabled" : "sslmode=disable");
    if (!mysql) {
      resource.session_sql.emplace_back("SET enable_seqscan = off");
    }
    if (isolation == Isolation::server_default) {
      resource.session_sql.emplace_back(mysql
                                            ? "SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE"
                                            : "SET default_transaction_isolation = serializable");
    }
  }
  first_run();
  config().lock_timeout = config().recovery_interval = 300ms;
  config().owner_timeout = 2s;
  config().reply_timeout = 4 * patience;  // or the server would end a forgotten witness unnoticed
  for (auto& job : jobs_) {
    start(job);
  }
}

void Trial::start(std::optional<Child>& job) {
  job.emplace(tethered({XATM_CYCLES_JOB, config_file(), directory() / "board",
                        std::to_string(static_cast<int>(isolation_)), std::to_string(commits_),
                        std::to_string(random_())}));
}

void Trial::collect(Child& job, int expected_status) {
  const Finished end = job.finish();
  if (end.status != expected_status) {
    throw std::runtime_error{fmt::format("a job ended with status {}: {}", end.status, end.err)};
  }
  // A kill can cut the last line short.
  std::istringstream lines{end.out.substr(0, end.out.rfind('\n') + 1)};
  for (std::string word, rest; lines >> word && std::getline(lines, rest);) {
    if (word == "tally") {
      const std::size_t space = rest.rfind(' ');
      tallies_[rest.substr(1, space - 1)] += std::stoi(rest.substr(space));
    } else if (word != "idle") {
      history_ += word + rest + '\n';
    }
  }
}

void Trial::await_commits(std::int64_t commits) {
  for (std::int64_t made = 0; (made = board_->commits) < commits;) {
    const bool goes_on = eventually([&] { return board_->commits > made; }, 2 * patience);
    for (auto& job : jobs_) {
      if (!job->running()) {
        collect(*job, 0);
      }
    }
    if (!goes_on) {
      throw std::runtime_error{fmt::format("no work commits, after {} commits", made)};
    }
  }
}

void Trial::replace_a_job() {
  auto& job = jobs_.at(random_() % jobs_.size());
  job->kill();
  collect(*job, killed_status);
  start(job);
}

void Trial::await_idle() {
  await_commits(commits_);
  for (auto& job : jobs_) {
    EXPECT_TRUE(eventually([&] { return job->out().find("idle") != std::string::npos; }));
  }
  EXPECT_TRUE(eventually([this] { return prepared().empty(); }));
}

Findings Trial::judge() {
  for (auto& job : jobs_) {
    collect(*job, 0);
  }
  Lists lists;
  for (const char* resource : resources) {
    for (const Strings& row : database(resource).sql().run("SELECT id, elements FROM list")) {
      lists[std::stoll(row.at(0))] = row.at(1);
    }
  }
  Findings findings = check(history_, lists);
  findings.counts.merge(tallies_);
  for (const auto& [name, count] : findings.counts) {
    fmt::print("  {:<26}{:>7}\n", name, count);
  }
  fmt::print("  {:<26}{:>7}\n", "cycles", findings.cycles.size());
  EXPECT_EQ(findings.violations, Strings{});
  EXPECT_FALSE(findings.counts.contains("mixed"));
  return findings;
}

}  // namespace xatm::test::cycles
