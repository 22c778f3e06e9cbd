#include "flex/capture/fixture.hpp"

namespace xatm::test {
namespace {

class OutboxLostReply : public CaptureTest {
 protected:
  void transfer_and_post(Moment moment, const std::function<void()>& action = {}) {
    outbox();
    manager().run([&](Transaction& tx) {
      transfer(tx, 1, {resource()});
      outbox().post(tx.on(resource()), {"paid", "1"});
      db().proxy().cut(messages().commit_one_phase, moment, action);
    });
  }

  void expect_settled(Fate expected) {
    EXPECT_EQ(fate(1, {resource()}), expected);
    EXPECT_EQ(take_payloads().size(), expected == Fate::committed ? 1U : 0U);
    EXPECT_EQ(events(Event::Kind::needs_person).size(), 0U);
    const Finished status = xatm({"status"});
    EXPECT_EQ(status.status, 0) << status;
  }
};

TEST_P(OutboxLostReply, ACommitIsToldByItsMessageEvenAfterTheServersCrash) {
  ServerControl control{server()};
  transfer_and_post(Moment::after, [&] { control.crash_and_start(); });
  expect_settled(Fate::committed);
}

TEST_P(OutboxLostReply, ACommitThatNeverArrivedCallsNobody) {
  const auto error = error_from<TransactionError>([&] { transfer_and_post(Moment::before); });
  EXPECT_EQ(error.code(), server() == Server::mysql ? Errc::reply_lost : Errc::connection_lost);
  expect_settled(Fate::absent);
}

TEST_P(OutboxLostReply, APostThatWasRolledBackIsNoWitness) {
  outbox();
  manager().run([&](Transaction& tx) {
    transfer(tx, 1, {resource()});
    Branch& branch = tx.on(resource());
    outbox().post(branch, {"paid", "1"});
    error_from([&] {
      branch.savepoint([&] {
        outbox().post(branch, {"paid", "2"});
        branch.exec("SELECT no_such_column");
      });
    });
    db().proxy().cut(messages().commit_one_phase, Moment::after);
  });
  expect_settled(Fate::committed);
}

TEST_P(OutboxLostReply, AMessageThatHasBeenRelayedIsStillAWitness) {
  transfer_and_post(Moment::after, [&] {
    db().connect()->run(
        "INSERT INTO xatm_sent (sender, seq, id, topic) SELECT 'relay', seq, id, topic FROM "
        "xatm_outbox; DELETE FROM xatm_outbox");
  });
  EXPECT_EQ(fate(1, {resource()}), Fate::committed);
}

TEST_P(OutboxLostReply, WithoutAMessageThePersonIsSentToOneDatabase) {
  manager();
  ServerControl control{server()};
  db().proxy().cut(messages().commit_one_phase, Moment::after, [&] { control.crash_and_start(); });
  error_from<InDoubt>([&] { run_transfer(1, {resource()}); });
  EXPECT_TRUE(exited(xatm({"status"}), 4, "see in that database"));
}

INSTANTIATE_TEST_SUITE_P(On, OutboxLostReply, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
