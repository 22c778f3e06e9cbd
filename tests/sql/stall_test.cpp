// Work that has no good reason to stop, or to call for a person.

#include <future>

#include "sql/fixture.hpp"

namespace xatm::test {
namespace {

using SlowReader = SqlTest;

TEST_F(SlowReader, KeepsItsStream) {
  const ChangedSetting impatient{Server::mysql, "net_write_timeout", "1"};
  settings(Server::mysql).url = orders().direct_url();
  std::size_t rows = 0;
  manager().begin().on("orders").stream("SELECT REPEAT('x', 4000) FROM account a, account b", {},
                                        [&](const Row&) {
                                          if (++rows == 1) {
                                            std::this_thread::sleep_for(3s);
                                          }
                                        });
  EXPECT_EQ(rows, 10'000U);
}

using DeadlockInsideAVote = ManagerTest;

// One waits for the other on MySQL, and is waited for by its deferred foreign key on PostgreSQL.
TEST_F(DeadlockInsideAVote, IsFoundWhicheverIsYounger) {
  config().lock_timeout = 10min;
  ledger().create_table("line (account INT REFERENCES account DEFERRABLE INITIALLY DEFERRED)");
  for (const bool voter_is_younger : {true, false}) {
    Transaction older = manager().begin({.timeout = patience});
    std::this_thread::sleep_for(2ms);
    Transaction younger = manager().begin({.timeout = patience});
    Transaction& voter = voter_is_younger ? younger : older;
    Transaction& locker = voter_is_younger ? older : younger;
    voter.on("orders").exec(add_to_journal(voter_is_younger ? 1 : 2));
    voter.on("ledger").exec("INSERT INTO line VALUES (7)");
    locker.on("ledger").exec("SELECT * FROM account WHERE id = 7 FOR UPDATE");
    const auto outcome_of = [](Transaction& tx, const std::string& sql) -> std::optional<Errc> {
      try {
        sql.empty() ? 0 : tx.on("orders").exec(sql);
        tx.commit();
        return std::nullopt;
      } catch (const Error& error) {
        tx.rollback();
        return error.code();
      }
    };
    auto voted = std::async(std::launch::async, [&] { return outcome_of(voter, ""); });
    const auto locked = outcome_of(locker, add_to_journal(voter_is_younger ? 1 : 2));
    EXPECT_EQ(voted.get(), voter_is_younger ? std::optional{Errc::deadlock} : std::nullopt);
    EXPECT_EQ(locked, voter_is_younger ? std::nullopt : std::optional{Errc::deadlock});
  }
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(ledger().sql().number("SELECT count(*) FROM line"), 1);
}

class LostReply : public SqlTest, public testing::WithParamInterface<Effect> {};

TEST_P(LostReply, ToAOnePhaseCommitOnPostgresIsInquiredInto) {
  int number = 0;
  for (const bool as_script : {false, true}) {
    for (const Moment moment : {Moment::before, Moment::after}) {
      Transaction tx = manager().begin();
      const std::string sql = add_to_journal(++number);
      as_script ? tx.on("ledger").script(sql) : tx.on("ledger").exec(sql);
      ledger().proxy().set({.text = messages_to(Server::postgres).commit_one_phase,
                            .moment = moment,
                            .effect = GetParam()});
      if (moment == Moment::after) {
        EXPECT_EQ(tx.commit().pending, Strings{});
      } else {
        EXPECT_EQ(error_from<RolledBack>([&] { tx.commit(); }).code(), Errc::connection_lost);
      }
      EXPECT_EQ(ledger().has_transfer(number), moment == Moment::after);
    }
  }
  EXPECT_TRUE(exited(xatm({"status"}), 0));
}

INSTANTIATE_TEST_SUITE_P(Server, LostReply, testing::Values(Effect::cut, Effect::cut_client),
                         [](const auto& test) { return test.index == 0 ? "Told" : "NotTold"; });

}  // namespace
}  // namespace xatm::test
