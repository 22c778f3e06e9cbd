// A statement does on its nth run what it would do on a new connection.

#include "sql/fixture.hpp"

namespace xatm::test {
namespace {

struct Migration {
  const char* name;
  const char* from;
  const char* to;
  Value early;
  Value late;
  const char* stored;
};

const std::array migrations{
    Migration{"RealToNumeric", "FLOAT(24)", "NUMERIC(12, 2)", Decimal{"1.5"}, Decimal{"1234567.89"},
              "1234567.89"},
    Migration{"DateToTimestamp", "DATE", "TIMESTAMP", "2026-01-02",
              Timestamp{std::chrono::sys_days{2026y / 1 / 2} + 3h}, "2026-01-02 03:00:00"},
    Migration{"IntToText", "INT", "VARCHAR(10)", "7", "00501", "00501"},
};

class Repeated : public SqlServerTest {
 protected:
  void alter(const std::string& type) {
    db().sql().run(fmt::format("ALTER TABLE t {} {}", pick("MODIFY v", "ALTER v TYPE"), type));
  }
};

TEST_P(Repeated, StatementFollowsAChangeOfType) {
  const std::string insert = "INSERT INTO t VALUES " + pick("(?)", "($1)");
  for (const Migration& migration : migrations) {
    for (const Path path : every_path) {
      db().create_table(fmt::format("t (v {})", migration.from));
      const auto store = [&](const Value& value) {
        commit_on(server(), [&](const Branch& branch) { send_by(path, branch, insert, {value}); });
      };
      for (int round = 0; round < 3; ++round) {
        store(migration.early);
      }
      db().sql().run("DELETE FROM t");
      alter(migration.to);
      store(migration.late);
      EXPECT_EQ(db().sql().text("SELECT v FROM t"), migration.stored)
          << migration.name << " by path " << static_cast<int>(path);
      db().sql().run("DROP TABLE t");
    }
  }
}

TEST_P(Repeated, QueryComparesByTheNewType) {
  db().create_table("t (v INT)");
  db().sql().run("INSERT INTO t VALUES (501)");
  const auto count = [&] {
    return value_on(server(), "SELECT COUNT(*) FROM t WHERE v = " + pick("?", "$1"), {"00501"});
  };
  EXPECT_EQ(count(), Value{1});
  EXPECT_EQ(count(), Value{1});
  alter("VARCHAR(10)");
  EXPECT_EQ(count(), Value{0});
}

TEST_P(Repeated, QuerySeesANewColumn) {
  for (const Path path : {Path::query, Path::large}) {
    db().create_table("t (v INT)");
    db().sql().run("INSERT INTO t VALUES (1)");
    const auto width = [&] {
      return send_by(path, manager().begin().on(resource()), "SELECT * FROM t", {})[0].size();
    };
    EXPECT_EQ(width() + width(), 2U);
    db().sql().run("ALTER TABLE t ADD COLUMN w FLOAT(24)");
    EXPECT_EQ(width() + width(), 4U);
    db().sql().run("DROP TABLE t");
  }
}

TEST_P(Repeated, StatementGoesToTheTenantOfItsTransaction) {
  const std::array tenants{add_schema(server(), "north"), add_schema(server(), "south")};
  for (const std::string& tenant : tenants) {
    db().create_table(tenant + ".wallet (cents INT)");
    db().sql().run(fmt::format("INSERT INTO {}.wallet VALUES (0)", tenant));
  }
  const std::string use = pick("USE ", "SET search_path = ");
  const auto pay = [&](const Branch& branch, Path path, const std::string& tenant, int cents) {
    branch.exec(use + tenant);
    send_by(path, branch, "UPDATE wallet SET cents = cents + " + pick("?", "$1"), {cents});
    branch.exec(use + db().name());
  };
  for (const Path path : every_path) {
    commit_on(server(), [&](const Branch& branch) { pay(branch, path, tenants[0], 1); });
    commit_on(server(), [&](const Branch& branch) {
      pay(branch, path, tenants[1], 100);
      pay(branch, path, tenants[0], 1);
    });
  }
  EXPECT_EQ(db().sql().number("SELECT cents FROM " + tenants[0] + ".wallet"), 10);
  EXPECT_EQ(db().sql().number("SELECT cents FROM " + tenants[1] + ".wallet"), 500);
}

TEST_P(Repeated, StatementTakesEachRowsOwnType) {
  db().create_table("t (id INT, v VARCHAR(20))");
  commit_on(server(), [&](const Branch& branch) {
    branch.exec_many(
        "INSERT INTO t VALUES " + pick("(?, COALESCE(?, 'none'))", "($1, COALESCE($2, 'none'))"),
        std::array{Values{1, 7}, Values{2, "00501"}, Values{3, nullptr},
                   Values{4, Decimal{"1.50"}}});
  });
  EXPECT_EQ(db().sql().column("SELECT v FROM t ORDER BY id"),
            (Strings{"7", "00501", "none", "1.50"}));
}

TEST_P(Repeated, WriteReturnsItsFloatExactly) {
  db().create_table("t (v INT)");
  const std::string insert = "INSERT INTO t VALUES " + pick("(?)", "($1)") + " RETURNING v";
  if (db().is_oracle_mysql()) {  // which has no such clause
    EXPECT_EQ(error_from([&] { value_on(server(), insert, {1}); }).server_code(), "1064");
    return;
  }
  EXPECT_EQ(value_on(server(), insert, {1234567}), Value{1234567});
  alter("FLOAT(24)");
  EXPECT_EQ(value_on(server(), insert, {1234567}), Value{1234567.0});
}

INSTANTIATE_TEST_SUITE_P(On, Repeated, both_servers, server_name);

using ManyStatements = SqlTest;

TEST_F(ManyStatements, DoNotUseUpTheServersPreparedStatements) {
  const ChangedSetting few{Server::mysql, "max_prepared_stmt_count", "4"};
  commit_on(Server::mysql, [](const Branch& branch) {
    for (int n = 0; n < 20; ++n) {
      for (const Path path : every_path) {
        send_by(path, branch, fmt::format("UPDATE account SET cents = cents WHERE id = ? + {}", n),
                {1});
      }
    }
    branch.exec(add_to_journal(1));
  });
  EXPECT_TRUE(orders().has_transfer(1));
}

}  // namespace
}  // namespace xatm::test
