// Writes that would leave no image, and so must not commit.

#include <xatm/flex/outbox.hpp>
#include <xatm/postgres.hpp>

#include "flex/undo/fixture.hpp"
#include "support/escape.hpp"
#include "support/sandbox.hpp"

namespace xatm::test {
namespace {

TEST_P(UndoTest, RefusesAWriteToATableThatIsNotEnrolled) {
  const std::string other = add_schema();
  database().create_table("keyless (n INT)");
  EXPECT_THROW(undo->enrol(resource, "keyless"), Error);
  database().create_table(other + ".account (id INT PRIMARY KEY, cents BIGINT)");
  sql("INSERT INTO keyless VALUES (1); INSERT INTO " + other + ".account VALUES (1, 1)");
  const std::string query = "SELECT *, (SELECT COUNT(*) FROM journal) FROM account a, keyless, " +
                            other + ".account b WHERE a.id = 1";
  const std::string first = add_cents(1, 5) + "; ";

  expect_refused(query, add_to_journal(1), "'journal'");
  expect_refused(query, first + add_to_journal(1), "not enrolled");
  expect_refused(query, first + "DELETE FROM keyless", "no primary key");
  expect_refused(query, first + "UPDATE " + other + ".account SET cents = 2", other + ".account");
  expect_refused(query,
                 first + either("USE ", "SET search_path = ") + other + "; " + add_cents(1, 5),
                 other + ".account");
  // One write too many must not hide behind one that changes nothing.
  expect_refused(query, add_cents(1, 0) + "; " + add_to_journal(1), "not enrolled");

  undo->local(resource, [](Branch& branch) { branch.exec(add_to_journal(1)); });
  EXPECT_TRUE(database().has_transfer(1)) << "a local transaction is never undone";
}

TEST_P(UndoTest, RefusesATableThatWasMadeOrRebuiltAMomentAgo) {
  rig.config().recovery_interval = 1h;
  reconfigure();
  add_table("item", "id INT PRIMARY KEY");
  ASSERT_TRUE(commit({"INSERT INTO item VALUES (1)"}).done());
  sql("DROP TABLE item");
  database().create_table("item (id INT PRIMARY KEY)");
  expect_refused("SELECT * FROM item", "INSERT INTO item VALUES (2)", "not enrolled");

  const flex::Outcome outcome = undo->run([&](flex::UndoRun& run) {
    run.branch(resource, [&](Branch& branch) {
      branch.exec(add_cents(1, 5));
      database().create_table("fresh (id INT PRIMARY KEY)");
      branch.exec("INSERT INTO fresh VALUES (1)");
    });
  });
  EXPECT_EQ(outcome.state, State::undone);
  EXPECT_EQ(sql("SELECT * FROM fresh"), Rows{});
  EXPECT_EQ(cents(1), opening_cents);
}

TEST_P(UndoTest, FollowsWritesThroughViewsRoutinesAndTriggers) {
  database().create_table("note (id INT PRIMARY KEY)");
  add_table("item", "id INT PRIMARY KEY");
  add_trigger("noting", "AFTER INSERT", "item", "INSERT INTO note VALUES (NEW.id)");
  undo->enrol(resource, "item");
  sql("CREATE VIEW notes AS SELECT * FROM note; GRANT ALL ON notes TO " + database().name());
  sql(on_mysql()
          ? "CREATE DEFINER = " + database().name() + " PROCEDURE jot() INSERT INTO note VALUES (2)"
          : "CREATE PROCEDURE jot() LANGUAGE sql AS 'INSERT INTO note VALUES (2)'");
  const Strings writes{"INSERT INTO notes VALUES (1)", "CALL jot()", "INSERT INTO item VALUES (3)"};
  for (const std::string& write : writes) {
    expect_refused("SELECT * FROM note", write, "'note'");
  }
  undo->enrol(resource, "note");
  expect_undone("SELECT * FROM note UNION ALL SELECT * FROM item", writes);
}

TEST_P(UndoTest, SeesWritesOnALentHandle) {
  database().create_table("note (id INT PRIMARY KEY)");
  const auto write = [&](flex::UndoRun& run) {
    run.branch(resource, [&](Branch& branch) {
      branch.script(add_cents(1, 5) + "; " + add_cents(1, 5) +
                    "; DELETE FROM account WHERE id = 2");
      if (on_mysql()) {
        write_note_on_loan(branch);
      } else {
        with_postgres(
            branch, [](pqxx::transaction_base& work) { work.exec("INSERT INTO note VALUES (1)"); });
      }
    });
    throw std::runtime_error{"changed my mind"};
  };
  EXPECT_TRUE(contains(undo->run(write).reason, either("lent handle", "not enrolled")));
  EXPECT_EQ(sql("SELECT * FROM note"), Rows{});
  undo->enrol(resource, "note");
  EXPECT_TRUE(aborted(undo->run(write)));
  EXPECT_EQ(sql("SELECT * FROM note"), Rows{});
  EXPECT_EQ(database().total_cents(), account_count * opening_cents);
}

TEST_P(UndoTest, RefusesWhatNoTriggerSees) {
  const std::string query = "SELECT * FROM account ORDER BY id";
  expect_refused(query,
                 either("SET @xatm_undo = NULL; ", "SET xatm.undo_owner = ''; ") + add_cents(1, 5),
                 "turned off");
  if (on_mysql()) {
    expect_refused("SELECT * FROM journal",
                   "SET @s = '" + add_to_journal(1) + "'; PREPARE s FROM @s; EXECUTE s", "EXECUTE");
    return;
  }
  expect_refused("SELECT * FROM journal", "DROP TABLE journal", "dropped");
  expect_refused(query, "ALTER TABLE account ADD note int", "changed the schema");
  expect_refused("SELECT oid FROM pg_largeobject_metadata", "SELECT lo_create(0)", "large object");
  expect_refused("SELECT oid FROM pg_largeobject_metadata",
                 "CREATE TEMPORARY TABLE t (n INT); SELECT lo_create(0)", "large object");
  sql("CREATE FUNCTION load() RETURNS void LANGUAGE sql SECURITY DEFINER SET "
      "session_replication_role = replica AS 'UPDATE account SET cents = 0'");
  expect_undone(query, {"SELECT load()"});
  // As if another job had enrolled the table, with its own undo log in another schema.
  const std::string other = add_schema();
  sql("CREATE TABLE " + other + ".xatm_undo_image (LIKE xatm_undo_image); GRANT ALL ON " + other +
      ".xatm_undo_image TO " + database().name());
  const auto aim_triggers = [&](const std::string& path) {
    for (const Strings& name : sql("SELECT proname FROM pg_proc WHERE proname ~ '^xatm_undo'")) {
      sql("ALTER FUNCTION " + name[0] + " SET search_path = " + path);
    }
  };
  aim_triggers(other + ", public");
  expect_refused(query, add_cents(1, 5), "another schema");
  aim_triggers("public");
  sql(add_to_journal(1));
  expect_refused("SELECT * FROM journal", "TRUNCATE journal", "TRUNCATE");
  sql("CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM journal; "
      "RETURN NULL; END'; CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON account INITIALLY "
      "DEFERRED FOR EACH ROW EXECUTE FUNCTION late()");
  undo->enrol(resource, "account");
  expect_refused("SELECT * FROM journal", add_cents(1, 5), "'journal'");
}

TEST_P(UndoTest, LetsTemporaryAndListedTablesBe) {
  rig.config().resources.at(resource).unprotected_tables = {"journal"};
  reconfigure();
  const std::string scratch = database().is_oracle_mysql()
                                  ? ""
                                  : "CREATE TEMPORARY TABLE t (n INT); INSERT INTO t VALUES (1); ";
  expect_undone("SELECT * FROM account ORDER BY id",
                {scratch + add_cents(1, 5) + "; " + add_to_journal(1)});
  EXPECT_TRUE(database().has_transfer(1));
}

TEST_P(UndoTest, RefusesAMessageThatARollbackCouldNotCallBack) {
  rig.config().broker.url = sandbox_variable("XATM_REDIS_URL");
  reconfigure();
  const flex::Outbox outbox{rig.manager(), resource, {.threads = 0}};
  const auto post = [&](Branch& branch) { outbox.post(branch, {"paid", "1"}); };
  const flex::Outcome outcome = undo->run([&](flex::UndoRun& run) { run.branch(resource, post); });
  EXPECT_TRUE(contains(outcome.reason, "would stay sent"));
  EXPECT_EQ(sql("SELECT id FROM xatm_outbox"), Rows{});
  undo->local(resource, post);
  EXPECT_EQ(sql("SELECT id FROM xatm_outbox").size(), 1U);
}

}  // namespace
}  // namespace xatm::test
