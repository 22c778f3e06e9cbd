// One statement over many rows of values, and many rows from one statement.

#include <limits>

#include "fixture.hpp"

namespace xatm::test {
namespace {

using std::chrono::sys_days;
using Doubles = std::numeric_limits<double>;

std::vector<Values> numbers_up_to(int last) {
  std::vector<Values> rows;
  for (int number = 1; number <= last; ++number) {
    rows.push_back({number});
  }
  return rows;
}

class Bulk : public ServerTest {
 protected:
  static std::string journal_sql() { return "INSERT INTO journal VALUES " + pick("(?)", "($1)"); }

  std::uint64_t commit_many(const std::string& sql, const std::vector<Values>& rows) {
    std::uint64_t matched = 0;
    manager().run([&](Transaction& tx) { matched = tx.on(resource()).exec_many(sql, rows); });
    return matched;
  }

  std::int64_t journal_size() { return db().sql().number("SELECT COUNT(*) FROM journal"); }

  /// A NULL goes first, so that the first row cannot settle the type for the rest.
  template <class T>
  void expect_exact(const std::string& type, const std::vector<T>& values) {
    SCOPED_TRACE(type);
    const std::string table = fmt::format("sample{}", ++tables_);
    db().create_table(fmt::format("{} (id INT PRIMARY KEY, v {})", table, type));
    std::vector<Values> rows{{0, nullptr}};
    for (const T& value : values) {
      rows.push_back({rows.size(), value});
    }
    EXPECT_EQ(
        commit_many("INSERT INTO " + table + pick(" VALUES (?, ?)", " VALUES ($1, $2)"), rows),
        rows.size());
    const Result stored =
        manager().begin().on(resource()).query("SELECT v FROM " + table + " ORDER BY id");
    ASSERT_EQ(stored.size(), rows.size());
    EXPECT_TRUE(stored[0][0].is_null());
    for (std::size_t index = 0; index < values.size(); ++index) {
      EXPECT_TRUE(stored[index + 1][0].as<T>() == values[index]) << "value " << index;
    }
  }

  /// The numbers from 0 to 9,999, or with `tenfold` to 99,999.
  static std::string counting_sql(bool tenfold = false) {
    return fmt::format(
        "SELECT c.id * 10000 + a.id * 100 + b.id AS n FROM account a, account b, account c "
        "WHERE c.id < {} ORDER BY n",
        tenfold ? 10 : 1);
  }

 private:
  int tables_ = 0;
};

TEST_P(Bulk, StoresEveryTypeExactly) {
  expect_exact<std::int64_t>("BIGINT", {1, INT64_MIN, INT64_MAX, -1, (1LL << 53) + 1});
  expect_exact<std::uint64_t>(pick("BIGINT UNSIGNED", "NUMERIC(20)"), {0, UINT64_MAX});
  expect_exact<bool>("BOOLEAN", {true, false});
  expect_exact<double>("DOUBLE PRECISION", {1, 0.1 + 0.2, Doubles::max(), Doubles::lowest(),
                                            Doubles::min(), Doubles::denorm_min()});
  expect_exact<Decimal>("DECIMAL(65, 6)",
                        {Decimal{"0.100000"}, Decimal{"-" + std::string(59, '9') + ".000001"}});
  expect_exact<Timestamp>(pick("DATETIME(6)", "TIMESTAMP"),
                          {Timestamp{-1us}, sys_days{1y / 1 / 1}, sys_days{10000y / 1 / 1} - 1us});
  Bytes every_byte(256);
  std::generate(every_byte.begin(), every_byte.end(),
                [next = 0]() mutable { return static_cast<std::byte>(next++); });
  expect_exact<Bytes>(pick("BLOB", "BYTEA"), {every_byte, {}});
}

TEST_P(Bulk, TakesAnyTextAsData) {
  expect_exact<std::string>("TEXT", {"", "NULL", "é日😀", " padded ", "\\", "\\'", "\r\n\t\x1a",
                                     "'); DELETE FROM account; -- \" ? $1", "@xatm_sql", "0x41"});
}

TEST_P(Bulk, TakesHugeRowsAmongSmallOnes) {
  expect_exact<std::string>(
      pick("LONGTEXT", "TEXT"),
      {"a", std::string(9 << 20, 'b'), std::string(130'000, 'c'), std::string(131'072, 'd'), "e"});
}

TEST_P(Bulk, ComparesTextByTheColumnsOwnCollation) {
  db().create_table("person (name VARCHAR(9) " + pick("COLLATE utf8mb4_unicode_ci)", ")"));
  db().sql().run("INSERT INTO person VALUES ('ann'), ('bob')");
  EXPECT_EQ(commit_many("DELETE FROM person WHERE name = " + pick("?", "$1"), {{"ann"}, {"eve"}}),
            1U);
}

TEST_P(Bulk, TreatsBytesAsOneStatementWould) {
  const std::vector<Values> rows{{Bytes(8, std::byte{1})}};
  error_from<RolledBack>([&] {
    manager().run([&](Transaction& tx) { tx.on(resource()).exec(journal_sql(), rows[0]); });
  });
  error_from<RolledBack>([&] { commit_many(journal_sql(), rows); });
  const auto later = error_from<RolledBack>([&] {
    commit_many(journal_sql(), {{1}, rows[0], {3}});
  });
  EXPECT_TRUE(contains(later.cause(), "row 2 of the values"));
  EXPECT_EQ(journal_size(), 0);
}

TEST_P(Bulk, NeedsFewRoundTripsAndStaysInsideTheBranch) {
  Transaction tx = manager().begin();
  const Branch& branch = tx.on(resource());
  const Trap& messages = db().proxy().watch("");
  EXPECT_EQ(branch.exec_many(journal_sql(), numbers_up_to(20'000)), 20'000U);
  // The proxy counts its reads, of which a large message takes several.
  EXPECT_GT(messages.hits(), 0);
  EXPECT_LT(messages.hits(), 500);
  fmt::print("20,000 rows reached the server in {} pieces\n", messages.hits());
  EXPECT_EQ(branch.query("SELECT COUNT(*) FROM journal")[0][0].as<int>(), 20'000);
  EXPECT_EQ(journal_size(), 0);
  tx.rollback();
  EXPECT_EQ(journal_size(), 0);
}

TEST_P(Bulk, CountsTheRowsMatched) {
  const std::string sql = "UPDATE account SET cents = cents WHERE id < " + pick("?", "$1");
  EXPECT_EQ(commit_many(sql, {{3}, {0}, {5}}), 8U);
  EXPECT_EQ(commit_many(sql, {}), 0U);
  EXPECT_EQ(commit_many("UPDATE account SET cents = cents WHERE id < 2", {{}, {}}), 4U);
}

TEST_P(Bulk, NamesTheFailingRowAndCommitsNone) {
  const auto expect_named = [&](int last, std::size_t row, const Values& bad, Errc code) {
    std::vector<Values> rows = numbers_up_to(last);
    rows.at(row - 1) = bad;
    EXPECT_TRUE(caused_by(error_from<RolledBack>([&] { commit_many(journal_sql(), rows); }), code,
                          fmt::format("row {} of the values", row)));
  };
  expect_named(3, 1, {nullptr}, Errc::statement);
  expect_named(3, 3, {1}, Errc::statement);
  expect_named(10'000, 9'876, {1}, Errc::statement);
  expect_named(3, 2, {7, 8}, Errc::parameters);
  expect_named(3, 2, {}, Errc::parameters);
  expect_named(3, 2, {Timestamp::max()}, Errc::conversion);
  EXPECT_EQ(journal_size(), 0);
  EXPECT_EQ(commit_many(journal_sql(), numbers_up_to(3)), 3U);
}

TEST_P(Bulk, RefusesAnythingButOneValidStatement) {
  for (const char* sql : {"INSERT INTO nowhere VALUES (1)", "SELECT 1; DELETE FROM account"}) {
    EXPECT_EQ(error_from<RolledBack>([&] { commit_many(sql, {{}, {}}); }).code(), Errc::statement);
  }
}

TEST_P(Bulk, RefusesAStatementThatCommits) {
  error_from<RolledBack>([&] { commit_many("COMMIT", {{}, {}}); });
}

TEST_P(Bulk, AFailureInsideASavepointLeavesTheBranchUsable) {
  manager().run([&](Transaction& tx) {
    const Branch& branch = tx.on(resource());
    const std::vector<Values> twice{{5}, {5}, {6}};
    error_from([&] { branch.savepoint([&] { branch.exec_many(journal_sql(), twice); }); });
    branch.exec_many(journal_sql(), numbers_up_to(2));
  });
  EXPECT_EQ(journal_size(), 2);
}

TEST_P(Bulk, StreamsALargeResultInOrder) {
  int next = 0;
  manager().begin().on(resource()).stream(counting_sql(true), {}, [&](const Row& row) {
    next += row["n"].as<int>() == next ? 1 : 0;
  });
  EXPECT_EQ(next, 100'000);
}

TEST_P(Bulk, StreamsRowsBeforeTheQueryHasEnded) {
  int rows = 0;
  const std::string fails_late =
      "SELECT id, REPEAT('x', 10000), (SELECT b.id FROM account b WHERE "
      "a.id = 99 OR b.id = 0) FROM account a";
  Transaction tx = manager().begin();
  error_from([&] { tx.on(resource()).stream(fails_late, {}, [&](const Row&) { ++rows; }); });
  EXPECT_EQ(rows, 99);
  error_from<RolledBack>([&] { tx.commit(); });
}

TEST_P(Bulk, AStreamWhoseCallbackThrowsLeavesTheBranchUsable) {
  manager().run([&](Transaction& tx) {
    int calls = 0;
    const auto give_up = [&](const Row&) {
      ++calls;
      throw std::domain_error{"enough"};
    };
    EXPECT_THROW(tx.on(resource()).stream(counting_sql(), {}, give_up), std::domain_error);
    EXPECT_EQ(calls, 1);
    transfer(tx, 1);
  });
  EXPECT_EQ(fate(1), Fate::committed);
}

TEST_P(Bulk, AStreamsCallbackMayUseAnotherBranchButNotItsOwn) {
  const auto copy_to = [&](const std::string& target) {
    manager().run([&](Transaction& tx) {
      tx.on(resource())
          .stream("SELECT id FROM account WHERE id < " + pick("?", "$1"), {20},
                  [&](const Row& row) { tx.on(target).exec(add_to_journal(row[0].as<int>())); });
    });
  };
  EXPECT_EQ(error_from<RolledBack>([&] { copy_to(resource()); }).code(), Errc::usage);
  EXPECT_EQ(journal_size(), 0);
  const std::string other = other_resource();
  copy_to(other);
  EXPECT_EQ(database(other).sql().number("SELECT COUNT(*) FROM journal"), 20);
}

INSTANTIATE_TEST_SUITE_P(On, Bulk, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
