#include <fmt/format.h>

#include "flex/tickets/fixture.hpp"

namespace xatm::test {
namespace {

class TicketCrash : public TicketTest {
 protected:
  /// Kills a caller at the first message that contains `text`, once one with `after` has gone by.
  void kill_during(const std::string& request, const char* after, const char* text, Moment moment) {
    const auto caller = start_caller();
    Trap& begun = db().proxy().watch(after);
    Trap& trap = db().proxy().set({.text = text,
                                   .moment = moment,
                                   .effect = Effect::cut,
                                   .action = [&] { caller->kill(); },
                                   .only_if = [&](std::string_view) { return begun.hits() > 0; }});
    caller->send(request + "\n");
    EXPECT_TRUE(trap.wait_for_hits()) << "the crash point was never reached";
    trap.release();
    EXPECT_TRUE(exited(caller->finish(), killed_status));
  }
};

TEST_P(TicketCrash, a_ticket_acts_once_wherever_its_caller_dies) {
  struct Step {
    const char* text;
    Moment moment;
    const char* result;
  };
  constexpr std::array steps{Step{"UPDATE account", Moment::before, "second"},
                             Step{"UPDATE account", Moment::after, "second"},
                             Step{"SET result", Moment::before, "second"},
                             Step{"SET result", Moment::after, "second"},
                             Step{"COMMIT", Moment::before, "second"},
                             Step{"COMMIT", Moment::after, "first"}};
  for (const Step& step : steps) {
    SCOPED_TRACE(fmt::format("{}, moment {}", step.text, static_cast<int>(step.moment)));
    const std::int64_t before = paid();
    const std::string ticket = tickets().create();
    kill_during("use " + ticket + " first", "xatm_request_ticket", step.text, step.moment);
    EXPECT_EQ(pay(ticket, "second").value, step.result);
    EXPECT_EQ(pay(ticket, "third").value, step.result);
    EXPECT_EQ(paid(), before + 1);
  }
}

TEST_P(TicketCrash, a_ticket_is_whole_or_absent_if_its_creator_dies) {
  tickets();
  kill_during("create", "INSERT INTO xatm_request_ticket", "COMMIT", Moment::before);
  EXPECT_EQ(stored(), Strings{});
  kill_during("create", "INSERT INTO xatm_request_ticket", "COMMIT", Moment::after);
  ASSERT_EQ(stored().size(), 1U);
  EXPECT_FALSE(pay(stored().front(), "first").already_done);
  EXPECT_EQ(paid(), 1);
}

TEST_P(TicketCrash, a_ticket_never_acts_again_if_its_pruner_dies) {
  const std::string ticket = tickets().create();
  pay(ticket, "first");
  db().sql().run("UPDATE xatm_request_ticket SET forget = 1");
  kill_during("create", "DELETE FROM xatm_request_ticket", "COMMIT", Moment::before);
  EXPECT_EQ(pay(ticket, "second").value, "first");
  kill_during("create", "DELETE FROM xatm_request_ticket", "COMMIT", Moment::after);
  EXPECT_THROW(pay(ticket, "second"), flex::TicketRefused);
  EXPECT_EQ(paid(), 1);
}

TEST_P(TicketCrash, a_lost_commit_is_settled_by_the_ticket) {
  for (const Moment moment : {Moment::before, Moment::after}) {
    const std::int64_t before = paid();
    const std::string ticket = tickets().create();
    int runs = 0;
    Trap& trap = db().proxy().cut("COMMIT", moment);
    const flex::TicketResult result = tickets().use(
        ticket, [&](Branch& branch) { return pay_a_cent(branch, std::to_string(++runs)); });
    EXPECT_EQ(trap.hits(), 1);
    EXPECT_EQ(result.value, moment == Moment::before ? "2" : "1");
    EXPECT_EQ(paid(), before + 1);
  }
  EXPECT_TRUE(exited(xatm({"status"}), 0, "clean"));
}

TEST_P(TicketCrash, an_outage_after_a_lost_reply_leaves_the_ticket_in_doubt) {
  const std::string ticket = tickets().create();
  db().proxy().cut("COMMIT", Moment::after, [&] { db().proxy().disconnect(); });
  EXPECT_TRUE(contains(error_from<InDoubt>([&] { pay(ticket, "first"); }).remedy(), "again"));
  db().proxy().reconnect();
  EXPECT_EQ(pay(ticket, "second").value, "first");
  EXPECT_EQ(paid(), 1);
}

TEST_P(TicketCrash, a_ticket_acts_once_if_its_server_dies_at_the_commit) {
  for (const Moment moment : {Moment::before, Moment::after}) {
    const std::int64_t before = paid();
    const std::string ticket = tickets().create();
    ServerControl control{server()};
    db().proxy().cut("COMMIT", moment, [&] { control.kill(); });
    error_from<InDoubt>([&] { pay(ticket, "first"); });
    control.start();
    EXPECT_EQ(pay(ticket, "second").value, moment == Moment::before ? "second" : "first");
    EXPECT_EQ(paid(), before + 1);
  }
}

INSTANTIATE_TEST_SUITE_P(Both, TicketCrash, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
