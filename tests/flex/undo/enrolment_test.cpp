#include <future>

#include "flex/undo/fixture.hpp"

namespace xatm::test {
namespace {

TEST_P(UndoTest, RefusesTablesThatItCannotServe) {
  const auto expect_refused = [&](const std::string& table, std::string_view why) {
    EXPECT_TRUE(
        caused_by(error_from([&] { undo->enrol(resource, table); }), Errc::unsuitable_table, why));
  };
  expect_refused("missing", "does not exist");
  expect_refused("ACCOUNT", "does not exist");
  database().create_table("keyless (n INT NOT NULL UNIQUE)");
  expect_refused("keyless", "no primary key");
  expect_refused(database().name() + ".missing", "does not exist");
  sql("CREATE VIEW seen AS SELECT * FROM account");
  expect_refused("seen", "view");
  sql(either("CREATE TABLE frail (id INT PRIMARY KEY) ENGINE = MyISAM",
             "CREATE UNLOGGED TABLE frail (id int PRIMARY KEY)"));
  expect_refused("frail", either("InnoDB", "unlogged"));

  for (const std::string& name :
       Strings{"", "xatm_undo_lock", {"a\0b", 3}, std::string(999, 'x')}) {
    EXPECT_EQ(error_from([&] { undo->enrol(resource, name); }).code(), Errc::usage);
  }
  EXPECT_EQ(error_from([&] { undo->enrol("nowhere", "account"); }).code(), Errc::usage);
  EXPECT_EQ(sql("SELECT * FROM xatm_undo_table"), Rows{{"account"}});
}

TEST_P(UndoTest, NamesThePrivilegeThatEnrollingLacks) {
  sql(on_mysql() ? "REVOKE TRIGGER ON " + database().name() + ".* FROM " + database().name()
                 : "REVOKE TRIGGER ON journal FROM " + database().name());
  const Error error = error_from([&] { undo->enrol(resource, "journal"); });
  EXPECT_EQ(error.code(), Errc::access_denied);
  EXPECT_TRUE(contains(error.remedy(), "triggers"));
}

TEST_P(UndoTest, EnrolsOnceHoweverManyAsk) {
  std::vector<std::future<void>> racers(4);
  for (auto& racer : racers) {
    racer = std::async(std::launch::async, [&] { undo->enrol(resource, "journal"); });
  }
  for (auto& racer : racers) {
    racer.get();
  }
  EXPECT_TRUE(aborted(abort({add_to_journal(1)}, [&] { EXPECT_EQ(leftovers(), 2); })));
  EXPECT_FALSE(database().has_transfer(1));
}

TEST_P(UndoTest, WithdrawsATableThatNoRunHolds) {
  EXPECT_TRUE(aborted(abort({add_cents(1, 5)}, [&] {
    EXPECT_EQ(error_from([&] { undo->withdraw(resource, "account"); }).code(), Errc::usage);
  })));
  undo->withdraw(resource, "account");
  undo->withdraw(resource, "account");
  EXPECT_EQ(sql("SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = " +
                either("DATABASE()", "current_schema")),
            Rows{});
  expect_refused("SELECT * FROM account ORDER BY id", add_cents(1, 5), "not enrolled");
}

TEST_P(UndoTest, RefusesAnAlteredTableUntilItIsEnrolledAgain) {
  add_table("item", "id INT PRIMARY KEY, n INT, spare INT");
  sql("INSERT INTO item VALUES (1, 1, 1)");
  for (const std::string& change :
       {std::string{"ADD note INT DEFAULT 5"}, std::string{"DROP COLUMN spare"},
        either("MODIFY n BIGINT", "ALTER n TYPE bigint"), std::string{"RENAME COLUMN note TO m"}}) {
    SCOPED_TRACE(change);
    ASSERT_TRUE(commit({"UPDATE item SET n = n + 1"}).done());
    sql("ALTER TABLE item " + change);
    const flex::Outcome refused = commit({"DELETE FROM item"});
    EXPECT_EQ(refused.state, State::undone);
    EXPECT_TRUE(contains(refused.reason, "enrol it again"));
    EXPECT_EQ(sql("SELECT id FROM item").size(), 1U);
    EXPECT_TRUE(aborted(abort({add_cents(1, 5)}))) << "other tables are not held up";
    undo->enrol(resource, "item");
    expect_undone("SELECT * FROM item", {"DELETE FROM item"});
  }
}

TEST_P(UndoTest, NoticesATableThatWasMadeAgainWithoutItsTriggers) {
  add_table("item", "id INT PRIMARY KEY");
  sql("ALTER TABLE item RENAME TO old_item");
  database().create_table("item (id INT PRIMARY KEY)");
  EXPECT_TRUE(contains(commit({"INSERT INTO item VALUES (1)"}).reason, "not enrolled"));
  EXPECT_EQ(sql("SELECT * FROM item"), Rows{});
  undo->enrol(resource, "item");
  expect_undone("SELECT * FROM item", {"INSERT INTO item VALUES (1)"});
}

TEST_P(UndoTest, ParksARunWhoseTableWasAlteredUnderIt) {
  const flex::Outcome outcome =
      abort({add_cents(1, 5)}, [&] { sql("ALTER TABLE account ADD note INT"); });
  ASSERT_EQ(outcome.state, State::parked);
  EXPECT_TRUE(contains(alerts().at(0).message, "altered"));
  sql("ALTER TABLE account DROP COLUMN note");
  rule("retry", outcome.id);
  EXPECT_TRUE(eventually([&] { return leftovers() == 0; }));
  EXPECT_EQ(cents(1), opening_cents);
}

TEST_P(UndoTest, RefusesTruncate) {
  EXPECT_EQ(commit({"TRUNCATE account"}).state, State::undone);
  EXPECT_EQ(cents(1), opening_cents);
}

}  // namespace
}  // namespace xatm::test
