// Which failures set an item aside, and which stop the run.

#include <system_error>

#include "fixture.hpp"

namespace xatm::test {
namespace {

struct BlameCase {
  const char* name;
  Server server;
  const char* sql;  ///< Run for each of the items 1 to 4.
  const char* set_up = nullptr;
  const char* server_code = "";  ///< Of an error that stops the run.
};

constexpr Server on_mysql = Server::mysql;
constexpr Server on_postgres = Server::postgres;

class Blame : public ImportTest, public testing::WithParamInterface<BlameCase> {
 protected:
  Summary run_case() {
    const BlameCase& row = GetParam();
    if (row.set_up != nullptr) {
      database(row.server).sql().run(row.set_up);
    }
    Batch batch = import_of(4);
    batch.max_set_aside = 1000;
    batch.work = [&](Transaction& tx, std::span<const Values> items) {
      tx.on(resource_on(row.server)).exec_many(row.sql, items);
    };
    return manager().run_batch(batch);
  }
  int applied() { return entries(resource_on(GetParam().server)); }
};

class BadData : public Blame {};

TEST_P(BadData, SetsOnlyItsItemAside) {
  const Summary summary = run_case();
  ASSERT_EQ(summary.set_aside.size(), 1U);
  EXPECT_EQ(summary.set_aside[0].number, 3U);
  EXPECT_EQ(applied(), 3);
}

constexpr BlameCase bad_data[] = {
    {"MysqlDuplicate", on_mysql, "INSERT INTO entry VALUES (ELT(?, 1, 2, 1, 4))",
     "ALTER TABLE entry ADD UNIQUE (number)"},
    {"MysqlForeignKey", on_mysql, "INSERT INTO entry VALUES (IF(? = 3, -1, 1))",
     "ALTER TABLE entry ADD FOREIGN KEY (number) REFERENCES account (id)"},
    {"MysqlNull", on_mysql, "INSERT INTO entry VALUES (IF(? = 3, NULL, 1))"},
    {"MysqlCheck", on_mysql, "INSERT INTO entry VALUES (?)",
     "ALTER TABLE entry ADD CHECK (number <> 3)"},
    {"MysqlRange", on_mysql, "INSERT INTO entry VALUES (IF(? = 3, 1e12, 1))"},
    {"MysqlType", on_mysql, "INSERT INTO entry VALUES (IF(? = 3, 'x', '1'))"},
    {"MysqlTooLong", on_mysql, "INSERT INTO entry VALUES (IF(? = 3, 'xx', 'x'))",
     "ALTER TABLE entry MODIFY number CHAR(1)"},
    {"MysqlDate", on_mysql, "INSERT INTO entry VALUES (IF(? = 3, '2026-02-30', '2026-02-03'))",
     "ALTER TABLE entry MODIFY number DATE"},
    {"MysqlJson", on_mysql, "INSERT INTO entry VALUES (IF(? = 3, '{', '{}'))",
     "ALTER TABLE entry MODIFY number JSON"},
    {"MysqlDivision", on_mysql, "INSERT INTO entry VALUES (1 / (? - 3))"},
    {"MysqlSignal", on_mysql, "INSERT INTO entry VALUES (?)",
     "CREATE TRIGGER picky BEFORE INSERT ON entry FOR EACH ROW IF NEW.number = 3 THEN "
     "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no'; END IF"},
    {"PostgresNull", on_postgres, "INSERT INTO entry VALUES (NULLIF($1::int, 3))"},
    {"PostgresDivision", on_postgres, "INSERT INTO entry VALUES (1 / ($1::int - 3))"},
    {"PostgresSubquery", on_postgres,
     "INSERT INTO entry VALUES ((SELECT generate_series(1, 1 + ($1::int = 3)::int)))"},
    {"PostgresDeferredKey", on_postgres,
     "INSERT INTO entry VALUES (CASE $1::int WHEN 3 THEN -1 ELSE 1 END)",
     "ALTER TABLE entry ADD FOREIGN KEY (number) REFERENCES account INITIALLY DEFERRED"},
    {"PostgresRaise", on_postgres, "INSERT INTO entry VALUES ($1)",
     "CREATE FUNCTION picky() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION 'no'; "
     "END $$; CREATE TRIGGER picky BEFORE INSERT ON entry FOR EACH ROW WHEN (NEW.number = 3) "
     "EXECUTE FUNCTION picky()"},
};
INSTANTIATE_TEST_SUITE_P(Table, BadData, testing::ValuesIn(bad_data), row_name);

class BadSetUp : public Blame {};

TEST_P(BadSetUp, StopsTheRun) {
  EXPECT_EQ(error_from<RolledBack>([&] { run_case(); }).server_code(), GetParam().server_code);
  EXPECT_EQ(applied(), 0);
}

constexpr BlameCase bad_set_ups[] = {
    {"MysqlTooManyValues", on_mysql, "INSERT INTO entry VALUES (?, 0)", nullptr, "1136"},
    {"MysqlColumnLeftOut", on_mysql, "INSERT INTO entry (number) VALUES (?)",
     "ALTER TABLE entry ADD other INT NOT NULL", "1364"},
    {"MysqlAmbiguousColumn", on_mysql, "UPDATE entry a, entry b SET number = ?", nullptr, "1052"},
    {"MysqlPlaceholders", on_mysql, "INSERT INTO entry VALUES (? + ?)"},
    {"PostgresMissingTable", on_postgres, "INSERT INTO absent VALUES ($1)", nullptr, "42P01"},
    {"PostgresUnsetSequence", on_postgres, "INSERT INTO entry VALUES ($1 + lastval())", nullptr,
     "55000"},
    {"PostgresNotify", on_postgres, "INSERT INTO entry VALUES ($1)",
     "CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NOTIFY news; "
     "RETURN NULL; END $$; CREATE TRIGGER tell AFTER INSERT ON entry EXECUTE FUNCTION tell()",
     "0A000"},
};
INSTANTIATE_TEST_SUITE_P(Table, BadSetUp, testing::ValuesIn(bad_set_ups), row_name);

class Throwing : public ImportTest {
 protected:
  template <class Exception>
  Summary run_throwing(const Exception& exception) {
    Batch batch = import_of(2);
    batch.max_set_aside = 2;
    batch.work = [&](Transaction&, std::span<const Values>) { throw Exception{exception}; };
    return manager().run_batch(batch);
  }
};

TEST_F(Throwing, BlamesAnItemForAValueButNotForTheJobOrTheMachine) {
  for (const Errc code : {Errc::conversion, Errc::limit}) {
    EXPECT_EQ(run_throwing(Error{code, "cause", "remedy"}).set_aside.size(), 2U);
  }
  for (const Errc code : {Errc::usage, Errc::unsuitable_table, Errc::unsuitable_server}) {
    EXPECT_THROW(run_throwing(Error{code, "cause", "remedy"}), RolledBack);
  }
  EXPECT_THROW(run_throwing(std::bad_alloc{}), std::bad_alloc);
  EXPECT_THROW(run_throwing(std::system_error{ENOSPC, std::generic_category()}), std::system_error);
}

}  // namespace
}  // namespace xatm::test
