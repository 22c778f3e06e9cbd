// The log of a real job: damaged in every place, kept small, and filled up.

#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "admin/intervention.hpp"
#include "operator/fixture.hpp"
#include "recovery/heuristic_log.hpp"

namespace xatm::test {
namespace {

/// Transfer 1 is committed on "orders" and prepared on "ledger". The ledger refuses to commit it,
/// so that one branch serves for every trial, and what recovery asks of it is counted.
class Damage : public OperatorTest {
 protected:
  enum class Verdict : std::uint8_t { refused, commit, wrong };

  Damage() {
    crash_at(Stage::orders_committed);
    job_.log().open()->write([](detail::Records& records) {
      detail::put_audit(records, {detail::wall_time(), "someone", "adopt", {}, "a note", {}});
    });
    intact_ = read_bytes(log_file(*this));
  }

  [[nodiscard]] const std::string& intact() const { return intact_; }

  /// Each record as LMDB stores it: its key, its checksum and its value, side by side.
  Strings stored_records() {
    return job_.log().open()->read([](const detail::Records& records) {
      Strings stored;
      records.scan("!", [&](detail::Records::Entry entry) {
        stored.emplace_back(entry.key.data(), entry.value.data() + entry.value.size());
        return detail::Records::Visit::next;
      });
      return stored;
    });
  }

  Verdict recover_from(std::string_view bytes) {
    overwrite(log_file(*this), bytes);
    const int commits = commits_->hits();
    try {
      detail::Scan scan = detail::scan_job(job_);
      detail::require_trust(job_, scan);
      static_cast<void>(detail::recover(job_, scan));
    } catch (const Error& error) {
      return error.code() == Errc::wrong_log && rollbacks_->hits() == 0 ? Verdict::refused
                                                                        : Verdict::wrong;
    }
    return commits_->hits() > commits && rollbacks_->hits() == 0 ? Verdict::commit : Verdict::wrong;
  }

  void expect_intact_log_commits() {
    overwrite(log_file(*this), intact_);
    commits_->release();
    expect_recovery_commits();
  }

  void SetUp() override {
    commits_ = &refuse_commits(ledger());
    rollbacks_ = &ledger().proxy().watch("ROLLBACK PREPARED");
  }

 private:
  detail::Job job_{config()};
  std::string intact_;
  Trap* commits_ = nullptr;
  Trap* rollbacks_ = nullptr;
};

TEST_F(Damage, ToAnyByteOfAnyRecordNeverRollsBack) {
  const Strings records = stored_records();
  ASSERT_GE(records.size(), 7U);  // seal, two databases, decision, epoch, header and audit entry
  for (const std::string& record : records) {
    // Pages that LMDB has freed hold earlier copies, and it does no harm to change those too.
    std::vector<std::size_t> copies;
    for (std::size_t at = 0; (at = intact().find(record, at)) != std::string::npos; ++at) {
      copies.push_back(at);
    }
    ASSERT_FALSE(copies.empty());
    const bool needed_by_recovery = record.front() != 'a';
    for (std::size_t offset = 0; offset < record.size(); ++offset) {
      for (const int mask : {0x01, 0xFF}) {
        std::string bytes = intact();
        for (const std::size_t at : copies) {
          bytes[at + offset] = static_cast<char>(bytes[at + offset] ^ mask);
        }
        const Verdict verdict = recover_from(bytes);
        ASSERT_TRUE(verdict == Verdict::refused ||
                    (verdict == Verdict::commit && !needed_by_recovery))
            << "record " << record.front() << ", byte " << offset << ", mask " << mask;
      }
    }
  }
  expect_intact_log_commits();
}

TEST_F(Damage, ByCuttingAtAnyPageNeverRollsBack) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  std::vector<Verdict> verdicts;
  for (std::size_t size = 0; size <= intact().size(); size += page) {
    verdicts.push_back(recover_from(std::string_view{intact()}.substr(0, size)));
    ASSERT_NE(verdicts.back(), Verdict::wrong) << "cut at " << size;
  }
  EXPECT_EQ(verdicts.at(2), Verdict::refused);
  EXPECT_EQ(verdicts.back(), Verdict::commit);
  expect_intact_log_commits();
}

using LogSize = OperatorTest;

TEST_F(LogSize, IsBoundedWithOneTransactionPendingAndAListingPaused) {
  const char* wanted = std::getenv("XATM_TEST_TRANSACTIONS");
  const int count = wanted != nullptr ? std::stoi(wanted) : 2000;
  Database& archive = add_resource("archive", Server::postgres);
  const std::string id = crash_at(Stage::decided).front();
  Trap& stuck = refuse_commits(archive);
  config().resources["orders"].url = orders().direct_url("ssl_mode=disabled");
  config().resources["ledger"].url = ledger().direct_url("sslmode=disable");
  config().reply_timeout = std::chrono::hours{1};

  Trap& pause = archive.proxy().hold("pg_locks");
  Child listing{command({"status"})};
  ASSERT_TRUE(pause.wait_for_hits());

  Manager& shared = manager();
  std::atomic<int> next = 0;
  on_threads(8, [&](int) {
    for (int index = 0; (index = next++) < count;) {
      EXPECT_NO_THROW(shared.run({.label = std::string(1000, 'x')},
                                 [&](Transaction& tx) { transfer(tx, index + 2); }));
    }
  });

  EXPECT_EQ(ledger().sql().number("SELECT COUNT(*) FROM journal"), count + 1);
  EXPECT_LE(file_size(log_file(*this)), 3U << 19U);
  pause.release();
  EXPECT_TRUE(exited(listing.finish(), 3, id));
  EXPECT_EQ(status(3).each("/transactions", "id"), Strings{id});
  stuck.release();
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(fate(1, {"orders", "ledger", "archive"}), Fate::committed);
}

TEST_F(LogSize, AtItsLimitRollsBackCleanlyUntilWhatIsPendingHasFinished) {
  config().log_max_mib = 1;
  config().finish_timeout = std::chrono::milliseconds{1};
  Trap& stuck = refuse_commits(ledger());
  manager();
  // Recovery would try every pending branch again after each commit, which only takes time.
  Trap& recovery = ledger().proxy().hold("pg_prepared_xacts");
  int number = 0;
  const auto commit_another = [&] {
    ++number;
    manager().run({.label = std::string(4096, 'x')}, [&](Transaction& tx) {
      tx.on("orders").exec(add_to_journal(number));
      tx.on("ledger").exec(add_to_journal(number));
    });
  };
  const auto full = error_from<RolledBack>([&] {
    while (number < 200) {
      commit_another();
    }
  });
  EXPECT_EQ(full.code(), Errc::log_full);
  EXPECT_TRUE(contains(full.remedy(), "log_max_mib"));
  EXPECT_TRUE(exited(xatm({"check"}), 0, "80% of log_max_mib"));

  stuck.release();
  recovery.release();
  ASSERT_TRUE(becomes_settled());
  EXPECT_EQ(fate(number), Fate::absent);
  EXPECT_EQ(ledger().sql().number("SELECT COUNT(*) FROM journal"), number - 1);
  close_manager();
  config().finish_timeout = Config{}.finish_timeout;
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  commit_another();
  EXPECT_EQ(fate(number), Fate::committed);
}

using Retirement = ManagerTest;

TEST_F(Retirement, KeepsADecisionUntilPostgresHasShownThatItsCommitWillLast) {
  leave_in_doubt(Stage::decided);
  const auto decisions = [this] { return detail::Job{config()}.log().open()->state().decisions; };
  // As when it has lost its synchronous standby, and answers no commit.
  Trap& flush = ledger().proxy().on_every("writes + 1", Effect::cut);
  config().finish_timeout = std::chrono::milliseconds{1};
  EXPECT_TRUE(exited(xatm({"recover"}), 3));
  EXPECT_EQ(fate(1), Fate::committed);
  ASSERT_EQ(decisions().size(), 1U);
  EXPECT_EQ(decisions().begin()->second.stage, detail::DecisionRecord::Stage::open);

  flush.release();
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  for (const auto& entry : decisions()) {
    EXPECT_EQ(entry.second.stage, detail::DecisionRecord::Stage::tombstone);
  }
}

}  // namespace
}  // namespace xatm::test
