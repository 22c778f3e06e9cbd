// The TX interface, through the shared library.

#include <xatm/tx.h>
#include <xatm/xa.h>
#include <xatm/xatm.h>

#include "support/checks.hpp"
#include "support/others.hpp"
#include "support/transfer.hpp"

namespace xatm::test {
namespace {

class Tx : public testing::Test, protected Rig {
 public:
  Tx() { ::setenv("XATM_CONFIG", config_file().c_str(), 1); }
  ~Tx() override {
    enter(0);
    EXPECT_EQ(queue.violations(), "");
  }

 protected:
  /// The specification's S0 to S4.
  static int state() {
    TXINFO info{};
    const int inside = tx_info(&info);
    return inside < 0 ? 0 : 1 + 2 * inside + static_cast<int>(info.transaction_control);
  }

  static void enter(int wanted) {
    tx_set_transaction_control(TX_UNCHAINED);
    tx_rollback();
    wanted == 0 ? tx_close() : tx_open();
    tx_set_transaction_control(wanted % 2 == 0 ? TX_CHAINED : TX_UNCHAINED);
    if (wanted > 2) {
      tx_begin();
    }
    ASSERT_EQ(state(), wanted);
  }

  static std::string current_id() {
    TXINFO info{};
    EXPECT_EQ(tx_info(&info), 1);
    return {std::begin(info.xid.data), static_cast<std::size_t>(info.xid.gtrid_length)};
  }

  static void journal(int number) {
    for (const char* resource : {"orders", "ledger"}) {
      EXPECT_EQ(xatm_exec(xatm_current_tx(), resource, add_to_journal(number).c_str(), nullptr, 0,
                          nullptr),
                XATM_OK);
    }
  }

  Queue queue{*this};
};

TEST_F(Tx, FollowsTheStateTable) {
  constexpr int no = -1;
  const std::vector<std::pair<int (*)(), std::array<int, 5>>> table{
      {tx_open, {1, 1, 2, 3, 4}},
      {tx_close, {0, 0, 0, no, no}},
      {tx_begin, {no, 3, 4, no, no}},
      {tx_commit, {no, no, no, 1, 4}},
      {tx_rollback, {no, no, no, 1, 4}},
      {[] { return std::min(tx_info(nullptr), 0); }, {no, 1, 2, 3, 4}},
      {[] { return tx_set_commit_return(TX_COMMIT_DECISION_LOGGED); }, {no, 1, 2, 3, 4}},
      {[] { return tx_set_transaction_timeout(100); }, {no, 1, 2, 3, 4}},
      {[] { return tx_set_transaction_control(TX_CHAINED); }, {no, 2, 2, 4, 4}},
      {[] { return tx_set_transaction_control(TX_UNCHAINED); }, {no, 1, 1, 3, 3}}};
  for (int row = 0; const auto& [call, next] : table) {
    for (int from = 0; const int to : next) {
      enter(from);
      EXPECT_EQ(call(), to == no ? TX_PROTOCOL_ERROR : TX_OK) << "row " << row << ", S" << from;
      EXPECT_EQ(state(), to == no ? from : to) << "row " << row << ", S" << from;
      ++from;
    }
    ++row;
  }
  for (const int code :
       {tx_set_commit_return(2), tx_set_transaction_control(-1), tx_set_transaction_timeout(-1)}) {
    EXPECT_EQ(code, TX_EINVAL);
  }
  enter(0);
  EXPECT_EQ(queue.calls("open"), queue.calls("close"));
}

TEST_F(Tx, ChainsTransactionsOverTheSwitchAndBothServers) {
  enter(4);
  const std::string first = current_id();
  journal(1);
  EXPECT_EQ(xatm_commit(xatm_current_tx(), nullptr), XATM_ERROR);
  EXPECT_EQ(tx_commit(), TX_OK);
  const std::string second = current_id();
  journal(2);
  EXPECT_EQ(tx_rollback(), TX_OK);
  EXPECT_TRUE(queue.has_committed(first) && fate(1) == Fate::committed);
  EXPECT_TRUE(!queue.has_committed(second) && fate(2) == Fate::absent);
}

TEST_F(Tx, TellsEachOutcomeAndAChainThatBreaks) {
  using Row = std::tuple<const char*, int, int>;
  int number = 0;
  for (const auto& [entry, code, told] :
       {Row{"commit", XA_OK, TX_OK}, Row{"prepare", XA_RBDEADLOCK, TX_ROLLBACK},
        Row{"commit", XA_HEURRB, TX_MIXED}, Row{"commit", XA_HEURHAZ, TX_HAZARD}}) {
    for (const int from : {3, 4}) {
      queue.script("start", XA_OK);
      enter(from);
      journal(++number);
      queue.script(entry, code);
      queue.script("start", from == 4 ? XAER_RMERR : XA_OK, 100);
      EXPECT_EQ(tx_commit(), from == 4 ? told + TX_NO_BEGIN : told);
      EXPECT_EQ(state(), from - 2);
    }
  }
  queue.script("start", XAER_OUTSIDE, 100);
  EXPECT_EQ(tx_begin(), TX_OUTSIDE);
  queue.script("start", XAER_RMERR, 100);
  EXPECT_EQ(tx_begin(), TX_ERROR);
  EXPECT_TRUE(contains(xatm_last_error()->message, "XAER_RMERR"));
}

TEST_F(Tx, ATimeoutAppliesToTheNextTransaction) {
  enter(4);
  EXPECT_EQ(tx_set_transaction_timeout(1), TX_OK);
  std::this_thread::sleep_for(1100ms);
  EXPECT_EQ(tx_commit(), TX_OK);
  const std::string id = current_id();
  TXINFO info{};
  EXPECT_TRUE(
      eventually([&] { return tx_info(&info) == 1 && info.transaction_state != TX_ACTIVE; }));
  EXPECT_EQ(info.transaction_state, TX_TIMEOUT_ROLLBACK_ONLY);
  tx_set_transaction_timeout(0);
  EXPECT_EQ(tx_commit(), TX_ROLLBACK);
  EXPECT_FALSE(queue.has_committed(id));

  EXPECT_EQ(xatm_exec(xatm_current_tx(), "orders", "DO nothing", nullptr, 0, nullptr), XATM_ERROR);
  tx_info(&info);
  EXPECT_EQ(info.transaction_state, TX_ROLLBACK_ONLY);
  EXPECT_EQ(tx_commit(), TX_ROLLBACK);
}

TEST_F(Tx, ACommitCanReturnOnceItIsDecided) {
  config().resources.erase("queue");
  config_file();
  enter(3);
  journal(1);
  Trap& trap = orders().proxy().hold(messages_to(Server::mysql).commit);
  tx_set_commit_return(TX_COMMIT_DECISION_LOGGED);
  EXPECT_EQ(tx_commit(), TX_OK);
  ASSERT_TRUE(trap.wait_for_hits());
  EXPECT_FALSE(orders().has_transfer(1));
  trap.release(Effect::pass);
  EXPECT_EQ(tx_close(), TX_OK);
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_F(Tx, EachThreadHasItsOwnStateAndOneThatEndsRollsBack) {
  on_threads(4, [&](int thread) {
    enter(3);
    journal(thread);
    if (thread > 0) {
      EXPECT_EQ(tx_commit(), TX_OK);
    }
  });
  EXPECT_EQ(state(), 0);
  EXPECT_EQ(fate(0), Fate::absent);
  EXPECT_EQ(fate(3), Fate::committed);
  EXPECT_EQ(queue.unprepared(), Strings{});
  EXPECT_EQ(queue.calls("open"), queue.calls("close"));
}

TEST_F(Tx, OpenTellsAPassingFaultFromALastingOne) {
  queue.script("open", XAER_RMERR);
  EXPECT_EQ(tx_open(), TX_ERROR);
  ::setenv("XATM_CONFIG", "/nowhere.toml", 1);
  EXPECT_EQ(tx_open(), TX_FAIL);
  EXPECT_EQ(state(), 0);
}

}  // namespace
}  // namespace xatm::test
