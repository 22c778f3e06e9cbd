#include <latch>
#include <set>
#include <thread>

#include "flex/tickets/fixture.hpp"

namespace xatm::test {
namespace {

using Reason = flex::TicketRefused::Reason;

class TicketUse : public TicketTest {
 protected:
  Reason refusal_of(const std::string& ticket) {
    return error_from<flex::TicketRefused>([&] { pay(ticket, "refused"); }).reason();
  }

  /// Moves one of a ticket's times into the past.
  void age(const std::string& ticket, const std::string& column) {
    db().sql().run("UPDATE xatm_request_ticket SET " + column + " = 1 WHERE id = '" + ticket + "'");
  }
};

TEST_P(TicketUse, a_ticket_acts_once_and_keeps_any_bytes) {
  for (const std::string& result : {std::string{}, std::string{"a\0\xff'\\?$1", 8}}) {
    const std::int64_t before = paid();
    const std::string ticket = tickets().create();
    const flex::TicketResult first = pay(ticket, result);
    const flex::TicketResult second = pay(ticket, "second");
    EXPECT_FALSE(first.already_done);
    EXPECT_TRUE(second.already_done);
    EXPECT_EQ(first.value, result);
    EXPECT_EQ(second.value, result);
    EXPECT_EQ(paid(), before + 1);
  }
}

// Only a commit that wrote something waits until InnoDB has flushed what it saw.
TEST_P(TicketUse, a_repeat_writes_the_row_only_on_mysql) {
  const std::string used = tickets().create();
  const std::string expired = tickets().create();
  age(expired, "expires");
  const auto rows = [&] { return db().sql().run("SELECT * FROM xatm_request_ticket ORDER BY id"); };
  pay(used, "first");
  EXPECT_EQ(refusal_of(expired), Reason::expired);

  const auto before = rows();
  EXPECT_EQ(pay(used, "second").value, "first");
  EXPECT_EQ(refusal_of(expired), Reason::expired);
  const auto after = rows();
  EXPECT_EQ(after.at(0) != before.at(0), server() == Server::mysql);
  EXPECT_EQ(after.at(1) != before.at(1), server() == Server::mysql);
}

TEST_P(TicketUse, threads_and_processes_race_for_one_ticket) {
  constexpr std::size_t threads = 6;
  const std::string ticket = tickets().create();
  const std::array callers{start_caller(), start_caller()};
  Strings results(threads);
  {
    std::latch start{threads + 1};
    std::vector<std::jthread> racers;
    for (std::size_t index = 0; index < threads; ++index) {
      racers.emplace_back([&, index] {
        start.arrive_and_wait();
        EXPECT_NO_THROW(results[index] = pay(ticket, "thread" + std::to_string(index)).value);
      });
    }
    for (const auto& caller : callers) {
      caller->send("use " + ticket + " process" + std::to_string(caller->pid()) + "\n");
    }
    start.arrive_and_wait();
  }
  EXPECT_EQ(results, Strings(threads, results.front()));
  for (const auto& caller : callers) {
    EXPECT_EQ(caller->finish().out, "ready\n" + results.front() + "\n");
  }
  EXPECT_EQ(paid(), 1);
}

TEST_P(TicketUse, work_that_fails_leaves_the_ticket_unused) {
  const std::string ticket = tickets().create();
  const auto throws = [](Branch& branch) -> std::string {
    throw std::domain_error{pay_a_cent(branch, "no funds")};
  };
  const auto oversized = [](Branch& branch) {
    return pay_a_cent(branch, std::string((1U << 20U) + 1, 'x'));
  };
  EXPECT_THROW(tickets().use(ticket, throws), std::domain_error);
  EXPECT_EQ(error_from([&] { tickets().use(ticket, oversized); }).code(), Errc::limit);
  EXPECT_EQ(paid(), 0);

  const std::string largest(1U << 20U, 'x');
  EXPECT_FALSE(pay(ticket, largest).already_done);
  EXPECT_TRUE(pay(ticket, "second").value == largest);
  EXPECT_EQ(paid(), 1);
}

TEST_P(TicketUse, work_that_commits_by_itself_does_not_free_its_ticket) {
  const std::string ticket = tickets().create();
  const auto escapes = [](Branch& branch) {
    pay_a_cent(branch, "");
    server() == Server::postgres ? commit_on_loan(branch)
                                 : static_cast<void>(branch.exec("COMMIT"));
    return std::string{};
  };
  EXPECT_THROW(tickets().use(ticket, escapes), Error);
  if (server() == Server::postgres) {
    EXPECT_EQ(error_from([&] { pay(ticket, "second"); }).code(), Errc::escaped);
  } else {
    EXPECT_EQ(pay(ticket, "second").value, "second");  // MySQL refused the COMMIT
  }
  EXPECT_EQ(paid(), 1);
}

TEST_P(TicketUse, an_unknown_ticket_is_refused) {
  const std::string real = tickets().create();
  for (const std::string& ticket :
       {std::string{}, std::string(32, '0'), real + " ", real.substr(1), std::string(32, '\xff'),
        std::string(32, '\0'), std::string{"' OR '1' = '1"}, std::string(1U << 22U, 'a')}) {
    EXPECT_EQ(refusal_of(ticket), Reason::unknown);
  }
  db().sql().run("UPDATE xatm_request_ticket SET job = 'another'");
  EXPECT_EQ(refusal_of(real), Reason::unknown);
  EXPECT_EQ(paid(), 0);
}

TEST_P(TicketUse, an_expired_ticket_stays_refused_if_the_clock_goes_back) {
  const std::string ticket = tickets().create({.valid_for = 1ms});
  std::this_thread::sleep_for(5ms);
  EXPECT_EQ(refusal_of(ticket), Reason::expired);
  db().sql().run("UPDATE xatm_request_ticket SET expires = forget");
  EXPECT_EQ(refusal_of(ticket), Reason::expired);
  EXPECT_EQ(paid(), 0);
}

TEST_P(TicketUse, a_used_ticket_answers_until_it_is_pruned_and_never_acts_again) {
  const std::string fresh = tickets().create();
  const std::string kept = tickets().create();
  const std::string old = tickets().create();
  pay(kept, "kept");
  pay(old, "old");
  age(kept, "expires");
  age(old, "forget");

  const std::string pruner = flex::Tickets{manager(), resource()}.create();
  const Strings left = stored();
  EXPECT_EQ(std::set(left.begin(), left.end()), (std::set{fresh, kept, pruner}));
  EXPECT_EQ(pay(kept, "second").value, "kept");
  EXPECT_EQ(refusal_of(old), Reason::unknown);
  EXPECT_EQ(paid(), 2);
}

TEST_P(TicketUse, pruning_keeps_up_with_ticket_creation) {
  for (int made = 0; made < 200; ++made) {
    static_cast<void>(tickets().create({.valid_for = 1ms, .kept_for = 1ms}));
  }
  EXPECT_LT(stored().size(), 100U);
}

TEST_P(TicketUse, impossible_ticket_terms_are_refused) {
  for (const flex::TicketTerms& terms :
       std::vector<flex::TicketTerms>{{.valid_for = 0ms},
                                      {.kept_for = -1ms},
                                      {.valid_for = std::chrono::milliseconds::max()}}) {
    EXPECT_EQ(error_from([&] { return tickets().create(terms); }).code(), Errc::limit);
  }
  EXPECT_EQ(stored(), Strings{});
  EXPECT_EQ(error_from([&] { return flex::Tickets{manager(), "nowhere"}; }).code(), Errc::usage);
}

INSTANTIATE_TEST_SUITE_P(Both, TicketUse, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
