#include "flex/capture/fixture.hpp"

namespace xatm::test {
namespace {

TEST_P(CaptureTest, AColumnThatIsAddedOrDroppedIsPostedOrStopsTheWrite) {
  db().create_table("item (id INT, gone INT)");
  capture();
  const auto migrate_and_write = [&](const char* migration, const char* write) {
    writer().run(migration);
    if (server() == Server::mysql) {
      EXPECT_TRUE(contains(refusal_of(write), "call capture() again"));
      capture();
    }
    writer().run(write);
  };
  migrate_and_write("ALTER TABLE item ADD late INT", "INSERT INTO item VALUES (1, 2, 3)");
  migrate_and_write("ALTER TABLE item DROP gone", "UPDATE item SET late = 4");
  migrate_and_write("ALTER TABLE item RENAME COLUMN late TO later", "DELETE FROM item");
  EXPECT_EQ(take_changes(),
            (Strings{"item insert () (gone=2,id=1,late=3)",
                     "item update (id=1,late=3) (id=1,late=4)", "item delete (id=1,later=4) ()"}));
}

TEST_P(CaptureTest, ACascadeThatDeletesIsPostedOrItsTableIsRefused) {
  db().create_table("parent (id INT PRIMARY KEY)");
  db().create_table("item (p INT, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE CASCADE)");
  db().create_table("other (p INT, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE SET NULL)");
  writer().run("INSERT INTO parent VALUES (1); INSERT INTO item VALUES (1)");
  if (server() == Server::mysql) {
    expect_unsuitable("item", "ON DELETE");
    expect_unsuitable("other", "ON DELETE");
    return;
  }
  capture();
  writer().run("DELETE FROM parent");
  EXPECT_EQ(take_changes(), Strings{"item delete (p=1) ()"});
}

TEST_P(MysqlCaptureTest, AKeyThatWouldCascadeFromAnyHeightCannotBeChanged) {
  db().create_table("top (id VARCHAR(9) PRIMARY KEY, note INT)");
  db().create_table(
      "parent (id VARCHAR(9) PRIMARY KEY, FOREIGN KEY (id) REFERENCES top (id) ON "
      "UPDATE CASCADE ON DELETE CASCADE)");
  db().create_table(
      "item (p VARCHAR(9), CONSTRAINT up FOREIGN KEY (p) REFERENCES parent (id) ON "
      "UPDATE CASCADE)");
  writer().run("INSERT INTO top (id) VALUES ('a'), ('b'); INSERT INTO parent VALUES ('a')");
  capture();
  writer().run("INSERT INTO item VALUES ('a'); UPDATE top SET note = 1");
  for (const char* cascade : {"UPDATE parent SET id = 'b'", "UPDATE top SET id = UPPER(id)"}) {
    EXPECT_TRUE(contains(refusal_of(cascade), "would cascade"));
  }
  EXPECT_EQ(writer().text("SELECT p FROM item"), "a");

  writer().run("ALTER TABLE item DROP FOREIGN KEY up");
  capture();
  EXPECT_EQ(refusal_of("UPDATE top SET id = UPPER(id)"), "");
  EXPECT_EQ(take_changes(), Strings{R"(item insert () (p="a"))"});
}

TEST_P(MysqlCaptureTest, AnOutboxRefusesAMariadbWithoutSkipLocked) {
  if (db().is_oracle_mysql()) {  // which has it in every supported version
    EXPECT_NO_THROW(outbox());
    return;
  }
  ServerControl control{server()};
  control.start({"--version=10.5.29-MariaDB"});
  const Error error = error_from([&] { outbox(); });
  EXPECT_EQ(error.code(), Errc::unsuitable_server);
  EXPECT_TRUE(contains(error.remedy(), "MariaDB 10.6"));
}

TEST_P(PostgresCaptureTest, TruncateIsRefusedForTheTableAndItsPartitions) {
  db().create_table("item (id INT) PARTITION BY LIST (id)");
  db().create_table("one PARTITION OF item FOR VALUES IN (1)");
  db().create_table("two PARTITION OF item FOR VALUES IN (2)");
  capture();
  capture();
  writer().run("SET session_replication_role = replica; INSERT INTO item VALUES (1)");
  for (const char* truncate : {"TRUNCATE item", "TRUNCATE one"}) {
    EXPECT_TRUE(contains(refusal_of(truncate), "use DELETE"));
  }
  EXPECT_EQ(take_changes(), Strings{"item insert () (id=1)"});
  EXPECT_EQ(refusal_of("ALTER TABLE item DETACH PARTITION two; TRUNCATE two"), "");
  outbox().stop_capture("item", "changes");
  EXPECT_EQ(refusal_of("INSERT INTO item VALUES (1); TRUNCATE item"), "");
  EXPECT_EQ(take_changes(), Strings{});
}

TEST_P(PostgresCaptureTest, ATableThatChangesWithoutItsTriggersIsRefused) {
  db().create_table("item (id INT)");
  db().create_table("heir () INHERITS (item)");
  expect_unsuitable("item", "inherit");
  writer().run("ALTER TABLE heir SET UNLOGGED");
  expect_unsuitable("heir", "unlogged");
}

TEST_P(PostgresCaptureTest, ATableInAnotherSchemaPostsToTheJobsOutbox) {
  writer().run(
      fmt::format("DROP SCHEMA IF EXISTS apart CASCADE; CREATE SCHEMA apart "
                  "AUTHORIZATION {}",
                  db().name()));
  db().create_table(R"(apart."it's $$ \ %s" (id INT))");
  config().resources.at(resource()).session_sql = {"SET search_path = apart"};
  capture(R"(it's $$ \ %s)");
  writer().run(R"(INSERT INTO apart."it's $$ \ %s" VALUES (1))");
  EXPECT_EQ(take_changes(), Strings{R"(it's $$ \ %s insert () (id=1))"});
  writer().run("DROP SCHEMA apart CASCADE");
}

}  // namespace
}  // namespace xatm::test
