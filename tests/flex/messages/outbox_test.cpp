#include <fmt/format.h>

#include <set>
#include <xatm/flex/runner.hpp>

#include "flex/messages/fixture.hpp"

namespace xatm::test {
namespace {

class outbox_relay : public MessageFixture {};

TEST_P(outbox_relay, SendsWhatCommitsAtOnceAndNothingElse) {
  const flex::MessageOptions sleepy{.poll = 1h};
  const flex::Outbox outbox{manager(), from(), sleepy};
  const flex::Consumer consumer = bank();
  {
    Transaction abandoned = manager().begin();
    outbox.post(abandoned.on(from()), payment_message(1));
  }
  pay_by_outbox(manager(), from(), outbox, 2);
  ASSERT_TRUE(arrives(2));
  manager().run([&](Transaction& tx) {  // in two phases
    tx.on(from()).exec(add_cents(3, -1));
    tx.on(to()).exec(add_to_journal(3));
    outbox.post(tx.on(from()), payment_message(3));
  });
  EXPECT_TRUE(arrives(3));
  EXPECT_TRUE(drains());
  EXPECT_EQ(received(1), 0);
}

TEST_P(outbox_relay, KeepsAKeysOrderThroughARestoreOnAnotherServer) {
  const flex::Outbox idle{manager(), from(), {.threads = 0}};
  const flex::Outbox outbox{manager(), from(), {.poll = 1h}};  // of a job that stays up
  Sightings<std::string> seen;
  const flex::Consumer consumer = listener("orders", "all", seen);
  post(idle, {.topic = "orders", .payload = "created", .key = "7"});
  post(idle, {.topic = "orders", .payload = "paid", .key = "7"});
  if (GetParam() == Server::postgres) {  // whose dump came from a server with more WAL behind it
    payer().sql().run("UPDATE xatm_outbox SET seq = seq + 1000000000000");
  }
  post(idle, {.topic = "orders", .payload = "packed", .key = "7"});  // as a trigger might
  post(outbox, {.topic = "orders", .payload = "shipped", .key = "7"});
  ASSERT_TRUE(seen.reach(4));
  EXPECT_EQ(seen.all(), (Strings{"created", "paid", "packed", "shipped"}));
}

TEST_P(outbox_relay, KeepsARestoredKeysOrderThoughTheNewServersWalHasPassedIt) {
  const flex::Outbox idle{manager(), from(), {.threads = 0}};
  const bool postgres = GetParam() == Server::postgres;
  post(idle, {.topic = "orders", .payload = "created", .key = "7"});
  if (postgres) {  // as another system marks it
    payer().sql().run("UPDATE xatm_outbox SET tries = -tries");
  }
  post(idle, {.topic = "orders", .payload = "paid", .key = "7"});
  if (postgres) {
    payer().sql().run("UPDATE xatm_outbox SET seq = 1 WHERE payload = 'paid'");
  }
  Sightings<std::string> seen;
  const flex::Consumer consumer = listener("orders", "all", seen);
  const flex::Outbox outbox{manager(), from(), hasty()};
  ASSERT_TRUE(seen.reach(2));
  EXPECT_EQ(seen.all(), (Strings{"created", "paid"}));
}

TEST_P(outbox_relay, KeepsARestoredKeysOrderThoughItsFirstMoveIsCut) {
  const flex::Outbox idle{manager(), from(), {.threads = 0}};
  post(idle, {.topic = "orders", .payload = "created", .key = "7"});
  if (GetParam() == Server::postgres) {
    payer().sql().run("UPDATE xatm_outbox SET seq = seq + 1000000000000");
  }
  post(idle, {.topic = "orders", .payload = "paid", .key = "7"});
  Sightings<std::string> seen;
  const flex::Consumer consumer = listener("orders", "all", seen);
  const Trap& cut = payer().proxy().cut("DELETE FROM xatm_outbox", Moment::before);
  const flex::Outbox outbox{manager(), from(), hasty()};
  ASSERT_TRUE(seen.reach(2));
  EXPECT_EQ(cut.hits(), 1);
  EXPECT_EQ(seen.all(), (Strings{"created", "paid"}));
}

TEST_P(outbox_relay, SendsFromASagasStep) {
  const flex::Outbox outbox{manager(), from(), {.poll = 1h}};
  const flex::Consumer consumer = bank();
  const auto pay = [&](Branch& branch, const flex::Call&) {
    branch.exec(add_cents(1, -1));
    outbox.post(branch, payment_message(1));
  };
  flex::Runner runner{manager(), {.sagas = {{"pay", {{"debit", from(), pay}}}}}};
  EXPECT_TRUE(runner.run("pay").done());
  EXPECT_TRUE(arrives(1));
}

TEST_P(outbox_relay, SendsALowerRowThatCommitsLater) {
  const flex::Outbox outbox{manager(), from(), hasty()};
  const flex::Consumer consumer = bank();
  Transaction slow = manager().begin();
  slow.on(from()).exec(add_cents(1, -1));
  outbox.post(slow.on(from()), payment_message(1));
  pay_by_outbox(manager(), from(), outbox, 2);
  ASSERT_TRUE(arrives(2));
  ASSERT_TRUE(drains()) << "the open transaction holds up the relay";
  EXPECT_EQ(received(1), 0);
  slow.commit();
  EXPECT_TRUE(arrives(1));
}

TEST_P(outbox_relay, ARowThatCannotBeDeletedActsOnceAndKeepsItsAppliedRow) {
  Trap& deletes = payer().proxy().on_every("DELETE FROM xatm_sent", Effect::cut);
  const flex::Outbox outbox{manager(), from(), hasty()};
  const flex::Consumer consumer = bank();
  pay_by_outbox(manager(), from(), outbox, 1);
  ASSERT_TRUE(arrives(1));
  ASSERT_TRUE(deletes.wait_for_hits(deletes.hits() + 2));
  ASSERT_TRUE(broker.watch("op:trim").wait_for_hits(3));
  EXPECT_EQ(rows(payee(), "xatm_applied"), 1);
  deletes.release();
  EXPECT_TRUE(all_released());
  EXPECT_TRUE(eventually([&] { return rows(payee(), "xatm_applied") == 0; }));
  EXPECT_EQ(received(1), 1);
}

TEST_P(outbox_relay, NoKindOfMessageChangesTheLastInsertId) {
  const bool mysql = GetParam() == Server::mysql;
  payer().create_table(
      fmt::format("purchase (id {} PRIMARY KEY, n INT)", mysql ? "INT AUTO_INCREMENT" : "SERIAL"));
  payer().create_table("line (purchase BIGINT)");
  payer().sql().run("INSERT INTO purchase (n) VALUES (0), (0), (0), (0), (0)");
  const flex::Outbox outbox{manager(), from(), hasty()};
  const flex::Notifier notifier{manager(), from(), "shop", {}, hasty(0)};
  const flex::HalfMessages half{manager(), from(), {.threads = 0}};
  int notices = 0;
  const auto order = [&](const Branch& branch) {
    const std::string add_line = mysql ? "INSERT INTO line VALUES (LAST_INSERT_ID())"
                                       : "INSERT INTO line VALUES (lastval())";
    branch.exec("INSERT INTO purchase (n) VALUES (0)");
    outbox.post(branch, {"other", "x"});
    branch.exec(add_line);
    notifier.post(branch, std::to_string(++notices), "x");
    branch.exec(add_line);
  };
  manager().run([&](Transaction& tx) { order(tx.on(from())); });
  const flex::Consumer consumer{manager(),
                                {"payments", "g", from()},
                                [&](const Branch& branch, const flex::Delivery&) { order(branch); },
                                {.poll = 5ms}};
  half.send(payment_message(1), [&](const Branch& branch) {
    if (mysql) {
      EXPECT_EQ(branch.query("SELECT LAST_INSERT_ID()")[0][0].as<int>(), 0);
    }
    order(branch);
  });
  ASSERT_TRUE(eventually([&] { return rows(payer(), "line") == 6; }));
  EXPECT_EQ(payer().sql().column("SELECT purchase FROM line ORDER BY 1"),
            (Strings{"6", "6", "7", "7", "8", "8"}));
}

TEST_P(outbox_relay, AStalledRelayCannotSendWhatAnotherHasFinished) {
  Trap& stall =
      broker.set({.effect = Effect::hold, .only_if = [](std::string_view message) {
                    return contains(message, "op:publish") && contains(message, "payments");
                  }});
  std::optional<flex::Outbox> stalled{std::in_place, manager(), from(), hasty()};
  pay_by_outbox(manager(), from(), *stalled, 1);
  ASSERT_TRUE(stall.wait_for_hits());
  const flex::Outbox other{manager(), from(), hasty()};
  const flex::Consumer consumer = bank();
  EXPECT_TRUE(arrives(1));
  EXPECT_TRUE(eventually([&] {
    return rows(payee(), "xatm_applied") == 0 && redis({"KEYS", key("receipts:*")}).items.empty();
  }));
  stall.release();
  stalled.reset();
  EXPECT_TRUE(eventually([&] { return stream_length() == 0; }));
  EXPECT_EQ(received(1), 1);
}

TEST_P(outbox_relay, ManyRelaysTurnABacklogIntoOneMessageEach) {
  constexpr int count = 1500;
  const flex::Outbox writer{manager(), from(), hasty(0)};
  manager().run([&](Transaction& tx) {
    for (int number = 0; number < count; ++number) {
      writer.post(tx.on(from()), payment_message(number));
    }
  });
  EXPECT_EQ(rows(payer(), "xatm_outbox"), count);
  const flex::Outbox one{manager(), from(), hasty()};
  const flex::Outbox two{manager(), from(), hasty()};
  const flex::Outbox three{manager(), from(), hasty()};
  ASSERT_TRUE(drains());
  std::set<std::string> payloads;
  for (const auto& entry : redis({"XRANGE", key("topic:payments"), "-", "+"}).items) {
    EXPECT_TRUE(payloads.insert(entry.items.at(1).items.at(3).text).second);
  }
  EXPECT_EQ(payloads.size(), std::size_t{count});
}

TEST_P(outbox_relay, KeepsMessagesWhileTheBrokerIsAwayAndSaysSoOnce) {
  broker.disconnect();
  const flex::Outbox outbox{manager(), from(), hasty()};
  pay_by_outbox(manager(), from(), outbox, 1);
  const int tries = broker.connections();
  ASSERT_TRUE(eventually([&] { return broker.connections() > tries + 2; }));
  EXPECT_EQ(events(Event::Kind::unreachable), 1);
  EXPECT_EQ(rows(payer(), "xatm_outbox"), 1);
  const flex::Consumer consumer = bank();
  broker.reconnect();
  EXPECT_TRUE(arrives(1));
}

TEST_P(outbox_relay, CarriesAnyBytesUpToTheLimit) {
  Strings sent{"", std::string{"'\0\xff\r\n?$1", 8}};
  for (const char filler : {'a', 'b', 'c', 'd', '\xfe'}) {  // more than one batch holds
    sent.emplace_back(std::size_t{1} << 20U, filler);
  }
  const flex::Outbox outbox{manager(), from()};
  manager().run([&](Transaction& tx) {
    for (const std::string& payload : sent) {
      outbox.post(tx.on(from()), {"bytes", payload});
    }
  });
  Sightings<std::string> seen;
  const flex::Consumer consumer = listener("bytes", "all", seen, {.poll = 5ms});
  ASSERT_TRUE(seen.reach(sent.size()));
  EXPECT_TRUE(seen.all() == sent);
}

TEST_P(outbox_relay, TriggersFeedItFromATablesChanges) {
  const bool mysql = GetParam() == Server::mysql;
  const std::string table = mysql ? "`it's \"a\" ``t`" : R"("it's ""a"" `t")";
  const std::string name = "it's \"a\" `t";
  payer().create_table(fmt::format("{} (id INT PRIMARY KEY, note {})", table,
                                   mysql ? "LONGTEXT, data BLOB" : "TEXT, data BYTEA"));
  const flex::Outbox outbox{manager(), from(), hasty()};
  outbox.capture(name, "changes");
  outbox.capture(name, "changes");
  Session& sql = payer().sql();
  sql.run(fmt::format("INSERT INTO {} VALUES (1, 'é\"', 'A')", table));
  sql.run(fmt::format("BEGIN; INSERT INTO {} (id) VALUES (2); ROLLBACK", table));
  sql.run(fmt::format("ALTER TABLE {} ADD extra INT", table));
  outbox.capture(name, "changes");
  sql.run(fmt::format("UPDATE {} SET extra = 7", table));
  sql.run("DELETE FROM " + table);
  EXPECT_THROW(
      sql.run(fmt::format("INSERT INTO {} (id, note) VALUES (3, REPEAT('x', 1048576))", table)),
      std::runtime_error);
  outbox.stop_capture(name, "changes");
  sql.run(fmt::format("INSERT INTO {} (id) VALUES (4)", table));
  ASSERT_TRUE(drains());

  Strings changes;  // as another parser reads them
  for (const auto& entry : redis({"XRANGE", key("topic:changes"), "-", "+"}).items) {
    changes.push_back(rig.ledger().sql().text(fmt::format(
        "SELECT concat_ws('|', j->>'table', j->>'op', j->'old'->>'id', j->'new'->>'note', "
        "right(j->'new'->>'data', 2), j->'new'->>'extra') FROM (SELECT $${}$$::jsonb j) t",
        entry.items.at(1).items.at(3).text)));
  }
  EXPECT_EQ(changes,
            (Strings{name + "|insert|é\"|41", name + "|update|1|é\"|41|7", name + "|delete|1"}));
  for (const char* unfit : {"missing", "xatm_outbox", ""}) {
    EXPECT_EQ(error_from([&] { outbox.capture(unfit, "changes"); }).code(), Errc::unsuitable_table);
  }
}

INSTANTIATE_TEST_SUITE_P(Payer, outbox_relay, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
