// What each isolation level lets one transaction see of another.

#include <atomic>

#include "isolation/fixture.hpp"

namespace xatm::test {
namespace {

constexpr std::int64_t true_total = std::int64_t{2} * account_count * opening_cents;

std::int64_t read_number(Transaction& tx, const std::string& resource, std::string_view sql) {
  return tx.on(resource).query(sql)[0][0].as<std::int64_t>();
}

std::int64_t sum_on(Transaction& tx, const std::string& resource) {
  return read_number(tx, resource, "SELECT SUM(cents) FROM account");
}

class Isolated : public IsolationTest, public testing::WithParamInterface<Server> {
 protected:
  static constexpr Isolation servers_own = Isolation::server_default;

  Isolated() : IsolationTest{GetParam()} {
    default_to_servers_own_serializable();
    manager();
  }

  void move_money(Isolation level, int number) {
    manager().run({.isolation = level}, [&](Transaction& tx) {
      transfer(tx, number, {partner, "ledger"});
    });
  }

  std::int64_t audit(const Options& options) {
    std::int64_t total = 0;
    manager().run(options, [&](Transaction& tx) {
      total = sum_on(tx, "ledger");
      total += sum_on(tx, partner);
    });
    return total;
  }

  template <class T>
  void let_it_get_as_far_as_it_can(const std::future<T>& rival) {
    EXPECT_TRUE(eventually(
        [&] { return has_ended(rival) || is_waiting(ledger()) || is_waiting(database(partner)); }));
  }

  /// The total that an auditor sees if a transfer is attempted between its two reads.
  std::int64_t audit_around_a_transfer(const Options& options, int number) {
    std::future<void> rival;  // before the auditor, whose end it may be waiting for
    Transaction auditor = manager().begin(options);
    std::int64_t total = sum_on(auditor, "ledger");
    rival = in_background([&] { move_money(options.isolation, number); });
    if (options.isolation == Isolation::strict) {
      let_it_get_as_far_as_it_can(rival);
    } else {
      rival.wait();
    }
    total += sum_on(auditor, partner);
    auditor.commit();
    rival.get();
    return total;
  }

  /// Two transactions each make `change` in one database, if `probe` finds none in the other.
  /// In any serial order only one does. Returns how many did.
  std::int64_t skewed_changes(Isolation level, const std::string& probe,
                              const std::string& change) {
    std::future<void> rival;
    Transaction first = manager().begin({.isolation = level});
    EXPECT_EQ(read_number(first, partner, probe), 0);
    std::atomic<bool> probed = false;
    rival = in_background([&] {
      manager().run({.isolation = level}, [&](Transaction& tx) {
        const bool none = read_number(tx, "ledger", probe) == 0;
        probed = true;
        if (none) {
          tx.on(partner).script(change);
        }
      });
    });
    EXPECT_TRUE(eventually(
        [&] { return probed || is_waiting(ledger()) || is_waiting(database(partner)); }));
    first.on("ledger").script(change);
    first.commit();
    rival.get();
    return ledger().sql().number(probe) + database(partner).sql().number(probe);
  }
};

TEST_P(Isolated, OnlyAGlobalLevelKeepsATransferFromFallingBetweenAnAuditorsReads) {
  EXPECT_EQ(audit_around_a_transfer({.isolation = Isolation::repeatable_read}, 1), true_total - 1);
  EXPECT_EQ(audit_around_a_transfer({.isolation = servers_own}, 2), true_total - 1);
  EXPECT_EQ(error_from([&] {
              audit_around_a_transfer({.isolation = Isolation::serializable}, 5);
            }).code(),
            Errc::serialization);
  EXPECT_EQ(audit_around_a_transfer({.isolation = Isolation::strict}, 3), true_total);
  EXPECT_EQ(audit_around_a_transfer(
                {.isolation = Isolation::strict, .read_only = {"ledger", partner}}, 4),
            true_total);
}

TEST_P(Isolated, StrictHidesATransferThatHasCommittedOnOneSideOnly) {
  int number = 0;
  for (const auto& [late, early] :
       {std::pair{&ledger(), &database(partner)}, std::pair{&database(partner), &ledger()}}) {
    Trap& commit =
        late->proxy().set({.text = messages_to(late->server()).commit, .effect = Effect::hold});
    auto mover = in_background([this, next = ++number] { move_money(Isolation::strict, next); });
    EXPECT_TRUE(eventually([&, done = early] { return done->has_transfer(number); }));
    EXPECT_NE(audit({.isolation = Isolation::repeatable_read}), true_total);
    auto auditor = in_background([&] { return audit({.isolation = Isolation::strict}); });
    let_it_get_as_far_as_it_can(auditor);
    commit.release();
    EXPECT_EQ(auditor.get(), true_total);
    mover.get();
  }
}

TEST_P(Isolated, AuditsOfBothWholeTablesAlwaysFinishRightUnderEightWriters) {
  std::atomic<int> transfers = 0;
  std::vector<std::jthread> writers;
  for (int writer = 0; writer < 8; ++writer) {
    writers.emplace_back([&, writer](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const bool is_strict = writer == 0 && transfers % 8 == 0;
        EXPECT_NO_THROW(
            move_money(is_strict ? Isolation::strict : Isolation::serializable, ++transfers));
      }
    });
  }
  for (int audits = 0; (audits < 130 || transfers < 100) && !HasFailure(); ++audits) {
    Options options{.isolation = audits < 100 ? Isolation::serializable : Isolation::strict};
    options.read_only = audits % 2 == 0 ? Strings{} : Strings{"ledger", partner};
    EXPECT_EQ(audit(options), true_total);
  }
  const Metrics metrics = manager().metrics();
  fmt::print("{} transfers, {} serialization failures, {} fallbacks\n", transfers.load(),
             metrics.serialization_failures, metrics.exclusive_fallbacks);
}

TEST_P(Isolated, StrictPreventsWriteSkew) {
  const auto changes = [&](Isolation level, int account) {
    return skewed_changes(level,
                          fmt::format("SELECT cents - 1000 FROM account WHERE id = {}", account),
                          add_cents(account, 1) + "; " + add_cents(account + 1, -1));
  };
  EXPECT_EQ(changes(servers_own, 10), 2);
  EXPECT_EQ(changes(Isolation::strict, 20), 1);
}

TEST_P(Isolated, StrictPreventsPhantoms) {
  const auto changes = [&](Isolation level, int number) {
    return skewed_changes(level,
                          fmt::format("SELECT COUNT(*) FROM journal WHERE number >= {}", number),
                          add_to_journal(number + 5));
  };
  EXPECT_EQ(changes(servers_own, 10), 2);
  EXPECT_EQ(changes(Isolation::strict, 20), 1);
}

TEST_P(Isolated, TheCommandWaitsForAStrictTransactionOnlyWhereItMust) {
  const auto exec_at = [&](const char* level, const char* timeout) {
    return xatm({"exec", "--isolation", level, "--timeout", timeout, "--on", partner, "SELECT 1"});
  };
  Transaction holder = manager().begin({.isolation = Isolation::strict});
  sum_on(holder, "ledger");
  EXPECT_TRUE(exited(exec_at("repeatable_read", "20s"), 0));
  // MySQL's own locks order them.
  EXPECT_TRUE(GetParam() == Server::mysql
                  ? exited(exec_at("serializable", "20s"), 0)
                  : exited(exec_at("serializable", "300ms"), 1, "timeout of 300ms"));
  EXPECT_TRUE(exited(exec_at("strict", "300ms"), 1, "timeout of 300ms"));
  holder.commit();
  EXPECT_TRUE(exited(exec_at("strict", "20s"), 0));
}

INSTANTIATE_TEST_SUITE_P(With, Isolated, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
