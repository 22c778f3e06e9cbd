// Values go in and come out exactly, and rows are counted alike on both servers.

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "fixture.hpp"

namespace xatm::test {
namespace {

using std::chrono::sys_days;

template <class T>
using Limits = std::numeric_limits<T>;

class Exactly : public ServerTest {
 protected:
  /// Commits each value, and a NULL, to a column of `type`, and reads them back.
  template <class T>
  void expect_round_trip(const std::string& type, const std::vector<T>& values) {
    db().create_table(fmt::format("sample (id INT PRIMARY KEY, v {})", type));
    std::vector<std::optional<T>> sent(values.begin(), values.end());
    sent.emplace_back();
    const auto insert = [&](Transaction& tx, std::size_t id) {
      tx.on(resource())
          .exec("INSERT INTO sample VALUES " + pick("(?, ?)", "($1, $2)"), id,
                sent[id % sent.size()]);
    };
    manager().run([&](Transaction& tx) {
      for (std::size_t id = 0; id < sent.size(); ++id) {
        insert(tx, id);
      }
    });
    // A known statement that comes first travels with the begin, in another form.
    for (std::size_t id = sent.size(); id < 2 * sent.size(); ++id) {
      manager().run([&](Transaction& tx) { insert(tx, id); });
    }
    const Result rows = query("SELECT v FROM sample ORDER BY id");
    ASSERT_EQ(rows.size(), 2 * sent.size());
    for (std::size_t id = 0; id < rows.size(); ++id) {
      EXPECT_TRUE(rows[id]["v"].as<std::optional<T>>() == sent[id % sent.size()]) << "row " << id;
    }
  }

  /// What the bare driver sees in the first row, so that two errors of xatm's cannot cancel out.
  std::string stored(const std::string& expression = "v") {
    return db().sql().text(fmt::format("SELECT {} FROM sample WHERE id = 0", expression));
  }

  Result query(const std::string& sql, const Values& values = {}) {
    return manager().begin().on(resource()).query(sql, values);
  }
};

TEST_P(Exactly, Integers) {
  expect_round_trip<std::int64_t>(
      "BIGINT", {Limits<std::int64_t>::min(), Limits<std::int64_t>::max(), 0, -1, (1LL << 53) + 1});
  EXPECT_EQ(stored(), "-9223372036854775808");
}

TEST_P(Exactly, UnsignedIntegers) {
  expect_round_trip<std::uint64_t>(pick("BIGINT UNSIGNED", "NUMERIC(20)"),
                                   {Limits<std::uint64_t>::max(), 1ULL << 63U, 0});
  EXPECT_EQ(stored(), "18446744073709551615");
}

TEST_P(Exactly, Decimals) {
  const std::string widest = "-12345678901234567890123456789012345678901234567890123456789.000001";
  expect_round_trip<Decimal>("DECIMAL(65, 6)",
                             {Decimal{widest}, Decimal{"0.100000"}, Decimal{"0.000000"}});
  EXPECT_EQ(stored(), widest);
}

TEST_P(Exactly, Doubles) {
  expect_round_trip<double>("DOUBLE PRECISION",
                            {0.1 + 0.2, 1.0 / 3, Limits<double>::max(), Limits<double>::lowest(),
                             Limits<double>::min(), Limits<double>::denorm_min(), 0});
  EXPECT_EQ(stored(), "0.30000000000000004");
}

TEST_P(Exactly, NotANumberOrNotAtAll) {
  const Values values{Limits<double>::quiet_NaN(), -Limits<double>::infinity()};
  if (server() == Server::mysql) {
    EXPECT_EQ(error_from([&] { query("SELECT ?, ?", values); }).code(), Errc::conversion);
    return;
  }
  const Result rows = query("SELECT $1::float8, $2::float8", values);
  EXPECT_TRUE(std::isnan(rows[0][0].as<double>()));
  EXPECT_EQ(rows[0][1], values[1]);
}

TEST_P(Exactly, Text) {
  expect_round_trip<std::string>(
      pick("LONGTEXT", "TEXT"),
      {"é日😀", "", "NULL", " padded ", "'); DROP TABLE sample; -- \\ \" ? $1", "\r\n\t\x1a",
       "\\x41", std::string(1 << 20, 'x')});
  EXPECT_EQ(stored("CHAR_LENGTH(v)"), "3");
  EXPECT_EQ(stored(), "é日😀");
}

TEST_P(Exactly, TextWithANulIsNeverCutShort) {
  const std::string text{"a\0b", 3};
  if (server() == Server::mysql) {
    expect_round_trip<std::string>("TEXT", {text});
  } else {
    EXPECT_EQ(error_from([&] { query("SELECT $1::text", {text}); }).code(), Errc::conversion);
  }
}

TEST_P(Exactly, Bytes) {
  Bytes every_byte;
  for (int byte = 0; byte < 256; ++byte) {
    every_byte.push_back(static_cast<std::byte>(byte));
  }
  expect_round_trip<Bytes>(pick("LONGBLOB", "BYTEA"),
                           {every_byte, {}, Bytes(1 << 20, std::byte{0xff})});
  EXPECT_EQ(stored("MD5(v)"), "e2c865db4162bed963bfaa9ef6ac18f0");
}

TEST_P(Exactly, Booleans) {
  expect_round_trip<bool>("BOOLEAN", {true, false});
  EXPECT_EQ(stored(), pick("1", "t"));
}

const Timestamp leap_day = sys_days{2024y / 2 / 29} + 23h + 59min + 58s + 123456us;

TEST_P(Exactly, Timestamps) {
  expect_round_trip<Timestamp>(pick("DATETIME(6)", "TIMESTAMP"),
                               {leap_day, Timestamp{}, Timestamp{-1us}, sys_days{1y / 1 / 1},
                                sys_days{9999y / 12 / 31} + 24h - 1us});
  EXPECT_EQ(stored(), "2024-02-29 23:59:58.123456");
}

TEST_P(Exactly, InstantsWhateverTheSessionDefaults) {
  if (server() == Server::postgres) {
    config().resources.at(resource()).time_zone = TimeZone::server;
    db().sql().run(
        fmt::format("ALTER ROLE {0} SET timezone = 'Asia/Kathmandu';"
                    "ALTER ROLE {0} SET datestyle = 'SQL, DMY';"
                    "ALTER ROLE {0} SET client_encoding = 'LATIN1';"
                    "ALTER ROLE {0} SET bytea_output = 'escape';"
                    "ALTER ROLE {0} SET extra_float_digits = 0",
                    db().name()));
    const Values values{0.1 + 0.2, "😀", Bytes{std::byte{0}, std::byte{'\\'}}};
    const Result rows = query("SELECT $1::float8, $2::text, $3::bytea, length($2)", values);
    EXPECT_TRUE(std::equal(values.begin(), values.end(), rows[0].begin()));
    EXPECT_EQ(rows[0][3].as<int>(), 1);
  }
  expect_round_trip<Timestamp>(pick("TIMESTAMP(6) NULL", "TIMESTAMPTZ"), {leap_day});
  EXPECT_EQ(stored(pick("UNIX_TIMESTAMP(v)", "EXTRACT(EPOCH FROM v)")), "1709251198.123456");
}

TEST_P(Exactly, OrNotAtAllWhenTheTypeCannotHoldIt) {
  const Result rows = query("SELECT 300, NULL, 'seven', 1.5, SUM(cents) FROM account");
  const Row& row = rows[0];
  EXPECT_EQ(row[4].as<std::int64_t>(), account_count * opening_cents);
  EXPECT_EQ(error_from([&] { (void)row[0].as<std::uint8_t>(); }).code(), Errc::conversion);
  for (const std::size_t column : {1U, 2U, 3U}) {
    EXPECT_EQ(error_from([&] { (void)row[column].as<int>(); }).code(), Errc::conversion);
  }
  EXPECT_EQ(error_from([&] { (void)row["missing"]; }).code(), Errc::usage);
  EXPECT_EQ(error_from([&] { (void)rows[1]; }).code(), Errc::usage);
}

TEST_P(Exactly, OneValueForEachPlaceholder) {
  const std::string sql = "SELECT cents FROM account WHERE id = " + pick("?", "$1");
  EXPECT_EQ(query(sql, {7})[0][0].as<int>(), opening_cents);
  for (const Values& values : {Values{}, Values{7, 8}}) {
    EXPECT_EQ(error_from([&] { query(sql, values); }).code(), Errc::parameters) << values.size();
  }
}

TEST_P(Exactly, TheRowsMatchedChangedOrNot) {
  Transaction tx = manager().begin();
  const Branch& branch = tx.on(resource());
  EXPECT_EQ(branch.exec("UPDATE account SET cents = cents WHERE id < 3"), 3U);
  EXPECT_EQ(branch.exec("UPDATE account SET cents = 0 WHERE id < 4"), 4U);
  EXPECT_EQ(branch.exec("UPDATE account SET cents = 0 WHERE id < 0"), 0U);
  EXPECT_EQ(branch.exec("INSERT INTO journal VALUES (1), (2)"), 2U);
  EXPECT_EQ(branch.exec("SELECT id FROM account WHERE id < 5"), 5U);
  EXPECT_EQ(branch.script("DELETE FROM journal; DELETE FROM account WHERE id < 5;"), 7U);
  EXPECT_TRUE(branch.query("SELECT number FROM journal").empty());
}

TEST_P(Exactly, EvenAfterManyDifferentStatements) {
  Transaction tx = manager().begin();
  for (int round = 0; round < 2; ++round) {
    for (int n = 0; n < 150; ++n) {
      const std::string sql = fmt::format("SELECT {} + {}", n, pick("?", "$1"));
      ASSERT_EQ(tx.on(resource()).query(sql, round)[0][0].as<int>(), n + round);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Exactly, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
