// Branch::insert() and Transaction::insert().

#include "batch/fixture.hpp"

namespace xatm::test {
namespace {

using Rows = std::vector<Values>;

class Insert : public ServerTest {
 protected:
  void insert(const Rows& rows, const Strings& columns = {}) {
    manager().run([&](Transaction& tx) { tx.on(resource()).insert("t", columns, rows); });
  }

  Rows read_back() {
    Rows rows;
    manager().run([&](Transaction& tx) {
      for (const Row& row : tx.on(resource()).query("SELECT * FROM t ORDER BY 1")) {
        rows.push_back(row.values());
      }
    });
    return rows;
  }
};

TEST_P(Insert, DeliversEveryValueExactlyWhateverTheMode) {
  db().create_table(pick(
      "t (id INT, note LONGTEXT CHARACTER SET utf8mb4, data LONGBLOB, amount DECIMAL(30,4), ratio "
      "DOUBLE, at DATETIME(6))",
      "t (id INT, note TEXT, data BYTEA, amount NUMERIC(30,4), ratio FLOAT8, at TIMESTAMPTZ)"));
  Rows rows{{0, nullptr, nullptr, nullptr, nullptr, nullptr}};
  for (const std::string& text :
       Strings{"", "'", "\"", "\\", "a\\'); --", "\\N", "\\.", "\n\\.\n", "a\r\nb\tc", "😀 é", " a ",
               "NULL", "?", "$1", std::string(3'000'000, '\\')}) {
    const auto bytes = std::as_bytes(std::span{text});
    Bytes data{std::byte{0}, std::byte{0xFF}};
    data.insert(data.end(), bytes.begin(), bytes.end());
    rows.push_back({rows.size(), text, data, Decimal{"-12345678901234567890.1234"}, 0.1,
                    Timestamp{1'700'000'000'123'456us}});
  }
  for (const char* mode : {"", "ANSI,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES"}) {
    if (*mode != 0) {
      config().resources.at("orders").session_sql = {fmt::format("SET sql_mode = '{}'", mode)};
      config().resources.at("ledger").session_sql = {"SET standard_conforming_strings = off"};
    }
    insert(rows);
    EXPECT_TRUE(read_back() == rows) << mode;
    close_manager();
    db().sql().run("DELETE FROM t");
  }
}

TEST_P(Insert, RefusesAValueThatDoesNotFitAndNamesItsRow) {
  struct Misfit {
    std::string type;
    Value good;
    Value bad;
  };
  std::vector<Misfit> misfits{{"VARCHAR(3)", "abc", "abcd"},
                              {"VARCHAR(3)", "ab ", "abc "},
                              {"SMALLINT", 32767, 32768},
                              {"INT", "1", "1.5"},
                              {"INT", 2.0, 2.5},
                              {"INT", 1, "one"},
                              {"INT NOT NULL", 1, nullptr},
                              {"DECIMAL(5,2)", Decimal{"1.230"}, Decimal{"1.235"}},
                              {"DECIMAL(5,2)", "1e-2", "1e-3"},
                              {"DECIMAL(5,2)", 0.1, 1000},
                              {"DATE", "2026-01-02", "01/02/03"},
                              {"DATE", Timestamp{}, Timestamp{1s}},
                              {"DATE", "2024-02-29", "2026-02-29"},
                              {pick("DATETIME", "timestamp(0)"), Timestamp{1s}, Timestamp{1500ms}},
                              {"TIME(1)", "10:00:00.50", "10:00:00.55"},
                              {"BIT(8)", server() == Server::mysql ? Value{5} : Value{"00000101"},
                               server() == Server::mysql ? Value{"5"} : Value{10'000'000}}};
  if (server() == Server::mysql) {
    misfits.push_back({"ENUM('a', '7')", "7", "1"});
    misfits.push_back({"ENUM('a', 'b')", "b", "+2"});
    misfits.push_back({"TIME", "-100:00", "1030"});
    misfits.push_back({"FLOAT(7,2)", double{0.1F}, 0.125});
    misfits.push_back({"INT AUTO_INCREMENT PRIMARY KEY", nullptr, 0});
  } else {
    misfits.push_back({"timestamp", "2026-01-02 10:00", "2026-01-02 10:00+02"});
    db().sql().run("CREATE DOMAIN amount AS numeric(9,2); CREATE DOMAIN fee AS amount");
    misfits.push_back({"fee", "1.01", "1.005"});
    misfits.push_back({"money", "1.01", "1.005"});
    misfits.push_back({"time", "10:00", "10:00 EST"});
    misfits.push_back({"text", "a", std::string{"a\0b", 3}});
  }
  for (const Misfit& misfit : misfits) {
    db().create_table(fmt::format("t (v {})", misfit.type));
    const Error error = error_from([&] {
      insert({{misfit.good}, {misfit.good}, {misfit.bad}, {misfit.good}});
    });
    EXPECT_TRUE(contains(error.cause(), "at row 3 ")) << misfit.type;
    EXPECT_EQ(db().sql().number("SELECT COUNT(*) FROM t"), 0);
    EXPECT_NO_THROW(insert({{misfit.good}})) << misfit.type;
    db().sql().run("DROP TABLE t");
  }
}

TEST_P(Insert, NamesADuplicateAmongManyAndIsUndoneByASavepoint) {
  db().create_table("t (id INT PRIMARY KEY, note VARCHAR(9))");
  Rows rows;
  for (int id = 1; id <= 30'000; ++id) {
    rows.push_back({"skipped", id == 25'001 ? 7 : id});
  }
  manager().run([&](Transaction& tx) {
    const Branch& branch = tx.on(resource());
    const Error error = error_from([&] {
      branch.savepoint([&] { branch.insert("t", {"", "ID"}, rows); });
    });
    EXPECT_TRUE(caused_by(error, Errc::statement, "at row 25001 "));
    branch.insert("t", {"", "id"}, std::span{rows}.first(20'000));
  });
  EXPECT_EQ(rows_in(db(), "SELECT COUNT(*), MAX(id) FROM t"), "20000|20000");
  EXPECT_TRUE(caused_by(error_from([&] { insert({{1}}, {"cents"}); }), Errc::usage,
                        "has no column 'cents'"));
  EXPECT_EQ(error_from([&] { insert({{1}}); }).code(), Errc::parameters);
}

TEST_P(Insert, IntoSeveralTablesKeepsBothServersBusyAndFailsAsAWhole) {
  orders().create_table("t (id INT PRIMARY KEY)");
  ledger().create_table("t (id INT PRIMARY KEY)");
  const std::vector<Destination> both{{resource(), "t"}, {other_resource(), "t"}};
  Trap& second = database(other_server()).proxy().watch(pick("COPY", "INSERT INTO `t`"));
  db().proxy().set({.text = pick("INSERT INTO `t`", "COPY"),
                    .action = [&] { EXPECT_TRUE(second.wait_for_hits()); }});
  manager().run([&](Transaction& tx) { tx.insert(both, Rows{{1}}); });

  db().sql().run("INSERT INTO t VALUES (2)");
  Transaction tx = manager().begin();
  EXPECT_THROW(tx.on(resource()).savepoint([&] { tx.insert(both, Rows{{2}}); }), Error);
  EXPECT_THROW(tx.commit(), RolledBack);
  EXPECT_EQ(rows_in(database(other_server()), "SELECT * FROM t"), "1");
}

INSTANTIATE_TEST_SUITE_P(On, Insert, both_servers, server_name);

using InsertOnPostgres = ManagerTest;

TEST_F(InsertOnPostgres, FailsIfATriggerDropsARow) {
  ledger().create_table("t (id INT)");
  ledger().sql().run(
      "CREATE FUNCTION drop_it() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'; "
      "CREATE "
      "TRIGGER dropping BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION "
      "drop_it()");
  const Error error = error_from([&] {
    manager().run([](Transaction& tx) { tx.on("ledger").insert("t", {}, Rows{{1}, {2}}); });
  });
  EXPECT_TRUE(caused_by(error, Errc::row_count, "took 1 of 2 rows"));
}

}  // namespace
}  // namespace xatm::test
