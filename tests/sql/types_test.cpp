// Every column type goes to the other server and back exactly, or is refused.

#include <set>

#include "sql/fixture.hpp"

namespace xatm::test {
namespace {

enum class Crossing : bool { exact, refused };

struct TypeRow {
  Server server;
  const char* type;
  const char* literals;    ///< Rows for VALUES.
  const char* other_type;  ///< Of the column on the other server.
  /// How the first row reads there, where that is checked.
  const char* other_text = nullptr;
  Crossing crossing = Crossing::exact;
};

constexpr Server from_mysql = Server::mysql;
constexpr Server from_postgres = Server::postgres;

// clang-format off
const std::vector<TypeRow> type_rows{
    {from_mysql, "TINYINT", "(-128), (127)", "smallint", "-128"},
    {from_mysql, "SMALLINT UNSIGNED", "(65535), (0)", "int", "65535"},
    {from_mysql, "MEDIUMINT", "(-8388608)", "int", "-8388608"},
    {from_mysql, "INT(8) UNSIGNED ZEROFILL", "(42)", "bigint", "42"},
    {from_mysql, "BIGINT", "(-9223372036854775808)", "bigint", "-9223372036854775808"},
    {from_mysql, "BIGINT UNSIGNED", "(18446744073709551615)", "numeric", "18446744073709551615"},
    {from_mysql, "BIGINT UNSIGNED", "(18446744073709551615)", "bigint", nullptr, Crossing::refused},
    {from_mysql, "BOOLEAN", "(TRUE), (FALSE)", "boolean", "t"},
    {from_mysql, "DECIMAL(65, 30)", "(-0.000000000000000000000000000001), (12345678901234567890123456789012345.5)", "numeric", "-0.000000000000000000000000000001"},
    {from_mysql, "FLOAT", "(1234567), (0.1), (3.4e38), (1e-37)", "real", "1.234567e+06"},
    {from_mysql, "FLOAT(10, 2)", "(1234.56)", "real", "1234.56"},
    {from_mysql, "DOUBLE", "(0.30000000000000004), (1.7976931348623157e308), (5e-324)", "float8", "0.30000000000000004"},
    {from_mysql, "DOUBLE(12, 2)", "(1234567.89)", "float8", "1234567.89"},
    {from_mysql, "BIT(1)", "(1), (0)", "boolean", "t"},
    {from_mysql, "BIT(1)", "(1), (0)", "int", "1"},
    {from_mysql, "BIT(64)", "(18446744073709551615), (12593)", "numeric", "18446744073709551615"},
    {from_mysql, "BIT(16)", "(10)", "varbit(16)", nullptr, Crossing::refused},
    {from_mysql, "BIT(16)", "(10)", "flags", nullptr, Crossing::refused},
    {from_mysql, "DATE", "('1000-01-01'), ('9999-12-31')", "date", "1000-01-01"},
    {from_mysql, "DATE", "('0000-00-00')", "date", nullptr, Crossing::refused},
    {from_mysql, "TIME(6)", "('23:59:59.999999')", "time", "23:59:59.999999"},
    {from_mysql, "TIME(6)", "('-838:59:58.5'), ('100:00:00')", "interval", "-838:59:58.5"},
    {from_mysql, "TIME", "('25:00:00')", "time", nullptr, Crossing::refused},
    {from_mysql, "DATETIME(6)", "('1000-01-01 00:00:00.000001'), ('9999-12-31 23:59:59.999999')", "timestamp", "1000-01-01 00:00:00.000001"},
    {from_mysql, "DATETIME", "('0000-00-00 00:00:00')", "timestamp", nullptr, Crossing::refused},
    {from_mysql, "TIMESTAMP(6) NULL", "('2038-01-19 03:14:07.999999')", "timestamptz", "2038-01-19 03:14:07.999999+00"},
    {from_mysql, "YEAR", "(2155), (1901), (0)", "smallint", "2155"},
    {from_mysql, "CHAR(5)", "('é😀'), ('')", "text", "é😀"},
    {from_mysql, "VARCHAR(20) CHARACTER SET latin1", "('é ')", "varchar(20)", "é "},
    {from_mysql, "VARCHAR(20) COLLATE utf8mb4_bin", "('É')", "text", "É"},
    {from_mysql, "TINYTEXT", "('a\\\\b')", "text", "a\\b"},
    {from_mysql, "TEXT", "('a\\0b')", "text", nullptr, Crossing::refused},
    {from_mysql, "TEXT", "('\\\\x41')", "bytea", nullptr, Crossing::refused},
    {from_mysql, "MEDIUMTEXT", "(REPEAT('é', 70000))", "text"},
    {from_mysql, "LONGTEXT", "('\\r\\n')", "text", "\r\n"},
    {from_mysql, "BINARY(4)", "(X'00ff')", "bytea", "\\x00ff0000"},
    {from_mysql, "VARBINARY(20)", "('é')", "text", "é"},
    {from_mysql, "VARBINARY(20)", "(X'ff')", "text", nullptr, Crossing::refused},
    {from_mysql, "BINARY(4)", "(X'00000007')", "int", nullptr, Crossing::refused},
    {from_mysql, "TINYBLOB", "(X'5c00'), ('')", "bytea", "\\x5c00"},
    {from_mysql, "BLOB", "(X'27')", "bytea", "\\x27"},
    {from_mysql, "MEDIUMBLOB", "(REPEAT(X'ff', 70000))", "bytea"},
    {from_mysql, "LONGBLOB", "(X'c3')", "bytea", "\\xc3"},
    {from_mysql, "ENUM('2', '1', '')", "('1'), ('2'), ('')", "text", "1"},
    {from_mysql, "SET('a', 'b')", "('a,b'), ('')", "text", "a,b"},
    {from_mysql, "JSON", R"(('{"a": [1, "é", null]}'))", "jsonb", R"({"a": [1, "é", null]})"},
    {from_mysql, "GEOMETRY", "(ST_GeomFromText('LINESTRING(0 0, 1 1)'))", "bytea"},
    {from_mysql, "POINT", "(POINT(1.5, -2))", "bytea"},
    {from_mysql, "LINESTRING", "(ST_GeomFromText('LINESTRING(0 0, 1 1)'))", "bytea"},
    {from_mysql, "POLYGON", "(ST_GeomFromText('POLYGON((0 0, 1 0, 1 1, 0 0))'))", "bytea"},
    {from_mysql, "MULTIPOINT", "(ST_GeomFromText('MULTIPOINT(0 0, 1 1)'))", "bytea"},
    {from_mysql, "MULTILINESTRING", "(ST_GeomFromText('MULTILINESTRING((0 0, 1 1))'))", "bytea"},
    {from_mysql, "MULTIPOLYGON", "(ST_GeomFromText('MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)))'))", "bytea"},
    {from_mysql, "GEOMETRYCOLLECTION", "(ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 1))'))", "bytea"},
    // Oracle's MySQL has no such types, and keeps these as text.
    {from_mysql, "/*M! UUID */ /*!80000 TEXT */", "('123e4567-e89b-12d3-a456-426614174000')", "uuid", "123e4567-e89b-12d3-a456-426614174000"},
    {from_mysql, "/*M! INET4 */ /*!80000 TEXT */", "('192.0.2.1')", "inet", "192.0.2.1"},
    {from_mysql, "/*M! INET6 */ /*!80000 TEXT */", "('2001:db8::1')", "inet", "2001:db8::1"},

    {from_postgres, "bool", "(true), (false)", "BOOLEAN", "1"},
    {from_postgres, "int2", "(-32768)", "SMALLINT", "-32768"},
    {from_postgres, "int4", "(-2147483648), (101)", "INT", "-2147483648"},
    {from_postgres, "int8", "(9223372036854775807)", "BIGINT", "9223372036854775807"},
    {from_postgres, "numeric(40, 20)", "(-0.00000000000000000001)", "DECIMAL(40, 20)", "-0.00000000000000000001"},
    {from_postgres, "numeric", "(1e100 + 1e-100), ('NaN')", "TEXT"},
    {from_postgres, "numeric", "(1e100)", "DECIMAL(65)", nullptr, Crossing::refused},
    {from_postgres, "numeric", "('NaN')", "DECIMAL(10)", nullptr, Crossing::refused},
    {from_postgres, "float4", "(1234567), (0.1)", "FLOAT"},
    {from_postgres, "float8", "(0.30000000000000004), (5e-324)", "DOUBLE", "0.30000000000000004"},
    {from_postgres, "float8", "('Infinity')", "DOUBLE", nullptr, Crossing::refused},
    {from_postgres, "money", "(1234.56)", "TEXT"},
    {from_postgres, "money", "(1234.56)", "DECIMAL(12, 2)", nullptr, Crossing::refused},
    {from_postgres, "bit(4)", "(B'0011')", "VARCHAR(4)", "0011"},
    {from_postgres, "varbit", "(B'11'), (B'')", "TEXT", "11"},
    {from_postgres, "varbit", "(B'11')", "BIT(16)", nullptr, Crossing::refused},
    {from_postgres, "text", "('é😀 '), ('')", "TEXT", "é😀 "},
    {from_postgres, "text", "('😀')", "TEXT CHARACTER SET latin1", nullptr, Crossing::refused},
    {from_postgres, "varchar", "('long')", "VARCHAR(3)", nullptr, Crossing::refused},
    {from_postgres, "bpchar(4)", "('ab')", "VARCHAR(4)", "ab  "},
    {from_postgres, "\"char\"", "('x')", "TEXT", "x"},
    {from_postgres, "name", "('x')", "TEXT", "x"},
    {from_postgres, "bytea", "('\\x00ff5c'), ('')", "BLOB"},
    {from_postgres, "bytea", "('\\xff')", "TEXT", nullptr, Crossing::refused},
    {from_postgres, "date", "('2024-02-29')", "DATE", "2024-02-29"},
    {from_postgres, "date", "('infinity'), ('0044-03-15 BC'), ('12345-01-01')", "TEXT", "infinity"},
    {from_postgres, "date", "('0044-03-15 BC')", "DATE", nullptr, Crossing::refused},
    {from_postgres, "time", "('24:00:00'), ('01:02:03.000004')", "TIME(6)", "24:00:00.000000"},
    {from_postgres, "timetz", "('10:00+02')", "TEXT", "10:00:00+02"},
    {from_postgres, "timetz", "('10:00+02')", "TIME", nullptr, Crossing::refused},
    {from_postgres, "timestamp", "('1969-12-31 23:59:59.999999')", "DATETIME(6)", "1969-12-31 23:59:59.999999"},
    {from_postgres, "timestamp", "('-infinity')", "DATETIME(6)", nullptr, Crossing::refused},
    {from_postgres, "timestamptz", "('2026-07-01 12:00+09')", "TIMESTAMP(6) NULL", "2026-07-01 03:00:00.000000"},
    {from_postgres, "timestamptz", "('0044-03-15 12:00Z BC')", "DATETIME(6)", nullptr, Crossing::refused},
    {from_postgres, "interval", "('-1 year 2 days -03:00:00.5')", "TEXT"},
    {from_postgres, "interval", "('1 day 02:00:00')", "TIME", nullptr, Crossing::refused},
    {from_postgres, "uuid", "('123e4567-e89b-12d3-a456-426614174000')", "CHAR(36)"},
    {from_postgres, "json", R"(('{"a" : 1.10, "a": "\\"}'))", "TEXT"},
    {from_postgres, "jsonb", R"(('{"a": [1, "é", null]}'))", "JSON"},
    {from_postgres, "jsonpath", "('$.a[*]')", "TEXT"},
    {from_postgres, "xml", "('<a>é</a>')", "TEXT"},
    {from_postgres, "inet", "('192.0.2.1/24')", "TEXT"},
    {from_postgres, "cidr", "('2001:db8::/32')", "TEXT"},
    {from_postgres, "macaddr", "('08:00:2b:01:02:03')", "TEXT"},
    {from_postgres, "macaddr8", "('08:00:2b:01:02:03:04:05')", "TEXT"},
    {from_postgres, "point", "('(0.30000000000000004,2)')", "TEXT"},
    {from_postgres, "line", "('{1,2,3}')", "TEXT"},
    {from_postgres, "lseg", "('[(0,0),(1,1)]')", "TEXT"},
    {from_postgres, "box", "('(1,1),(0,0)')", "TEXT"},
    {from_postgres, "path", "('[(0,0),(1,1)]')", "TEXT"},
    {from_postgres, "polygon", "('((0,0),(1,1),(1,0))')", "TEXT"},
    {from_postgres, "circle", "('<(0,0),2>')", "TEXT"},
    {from_postgres, "tsvector", "('a:1 b:2')", "TEXT"},
    {from_postgres, "tsquery", "('a & !b')", "TEXT"},
    {from_postgres, "int4range", "('[1,5)'), ('empty')", "TEXT"},
    {from_postgres, "int8range", "('[1,)')", "TEXT"},
    {from_postgres, "numrange", "('(1.5,2.50]')", "TEXT"},
    {from_postgres, "daterange", "('[2026-01-02,2026-03-04)')", "TEXT"},
    {from_postgres, "tsrange", "('[2026-01-02 03:04,)')", "TEXT"},
    {from_postgres, "tstzrange", "('[2026-01-02 03:04+09,)')", "TEXT"},
    {from_postgres, "int4multirange", "('{[1,2),[5,7)}')", "TEXT"},
    {from_postgres, "int8multirange", "('{}')", "TEXT"},
    {from_postgres, "nummultirange", "('{[1.5,2)}')", "TEXT"},
    {from_postgres, "datemultirange", "('{[2026-01-02,)}')", "TEXT"},
    {from_postgres, "tsmultirange", "('{[2026-01-02,)}')", "TEXT"},
    {from_postgres, "tstzmultirange", "('{[2026-01-02,)}')", "TEXT"},
    {from_postgres, "oid", "(4294967295)", "INT UNSIGNED", "4294967295"},
    {from_postgres, "pg_lsn", "('16/B374D848')", "TEXT"},
    {from_postgres, "pg_snapshot", "('10:20:10,14')", "TEXT"},
    {from_postgres, "txid_snapshot", "('10:20:10,14')", "TEXT"},
    {from_postgres, "text[]", R"((ARRAY['a,"b', NULL, 'NULL', '\']))", "TEXT"},
    {from_postgres, "bytea[]", "(ARRAY['\\x00'::bytea])", "TEXT"},
    {from_postgres, "mood", "('a\\b')", "ENUM('a\\\\b')"},
    {from_postgres, "pair", "(ROW(1, 'a b'))", "TEXT"},
    {from_postgres, "flags", "(B'101')", "TEXT", "101"},
};
// clang-format on

class EveryType : public SqlServerTest {
 protected:
  /// Copies t on one server to a table on the other, by each path in turn.
  void copy(Server from, const std::string& table, Server to, const std::string& into, Path path) {
    manager().run([&](Transaction& tx) {
      const Path read = path == Path::large ? path : Path::query;
      for (const Row& row :
           send_by(read, tx.on(resource_on(from)), "SELECT id, v FROM " + table, {})) {
        send_by(path, tx.on(resource_on(to)),
                fmt::format("INSERT INTO {} VALUES {}", into,
                            to == Server::mysql ? "(?, ?)" : "($1, $2)"),
                {row[0], row[1]});
      }
    });
  }

  /// As the bare driver sees it, with all of a FLOAT's digits.
  Strings stored(const TypeRow& row, const std::string& table) {
    const bool is_float = std::string_view{row.type}.starts_with("FLOAT");
    return db().sql().column(fmt::format("SELECT {} FROM {} ORDER BY id",
                                         server() == Server::postgres ? "v"
                                         : is_float                   ? "CAST(v AS DOUBLE)"
                                                                      : "HEX(CAST(v AS BINARY))",
                                         table));
  }

  void check(const TypeRow& row, const std::string& suffix) {
    const Server other = other_than(server());
    Session& there = database(other).sql();
    const std::string source = "source" + suffix;
    const std::string across = "across" + suffix;
    const std::string back = "back" + suffix;
    db().create_table(fmt::format("{} (id SERIAL, v {})", source, row.type));
    db().create_table(fmt::format("{} (id INT, v {})", back, row.type));
    database(other).create_table(fmt::format("{} (id INT, v {})", across, row.other_type));
    db().sql().run(fmt::format("{}INSERT INTO {} (v) VALUES {}, (NULL)",
                               pick("SET sql_mode = ''; ", ""), source, row.literals));
    for (const Path path : {Path::first_in_branch, Path::many, Path::large}) {
      if (row.crossing == Crossing::refused) {
        EXPECT_THROW(copy(server(), source, other, across, path), RolledBack);
        EXPECT_EQ(there.number("SELECT COUNT(*) FROM " + across), 0);
        continue;
      }
      EXPECT_NO_THROW(copy(server(), source, other, across, path));
      EXPECT_NO_THROW(copy(other, across, server(), back, path));
      EXPECT_EQ(stored(row, back), stored(row, source));
      if (row.other_text != nullptr) {
        EXPECT_EQ(there.column("SELECT v FROM " + across + " WHERE id = 1"),
                  Strings{row.other_text});
      }
      there.run("DELETE FROM " + across);
      db().sql().run("DELETE FROM " + back);
    }
  }
};

TEST_P(EveryType, GoesAcrossAndBackExactlyOrIsRefused) {
  ledger().sql().run(
      "CREATE DOMAIN flags AS varbit(16); CREATE TYPE mood AS ENUM ('a\\b'); "
      "CREATE TYPE pair AS (n int, t text)");
  orders().sql().run("SET NAMES utf8mb4");
  std::set<std::string> tried;
  for (std::size_t index = 0; index < type_rows.size(); ++index) {
    if (const TypeRow& row = type_rows[index]; row.server == server()) {
      SCOPED_TRACE(fmt::format("{} {} to {}", row.type, row.literals, row.other_type));
      check(row, std::to_string(index));
      const std::string type = row.type;
      tried.insert(type.substr(0, type.find('(')));
    }
  }
  // What is left out is for the catalogue's own use.
  for (const std::string& type : ledger().sql().column(
           "SELECT quote_ident(typname) FROM pg_type WHERE typnamespace = "
           "'pg_catalog'::regnamespace AND "
           "typtype IN ('b', 'r', 'm') AND typcategory NOT IN ('A', 'Z') AND typname !~ "
           "'^(reg.*|[cxt]id8?|aclitem|refcursor|gtsvector)$'")) {
    const std::string bare =
        type == "\"char\"" || type.front() != '"' ? type : type.substr(1, type.size() - 2);
    EXPECT_TRUE(server() == Server::mysql || tried.contains(bare)) << bare << " is not tried";
  }
}

INSTANTIATE_TEST_SUITE_P(From, EveryType, both_servers, server_name);

using Vectors = SqlTest;

// An earlier server has no such type, and keeps the same bytes in a VARBINARY.
TEST_F(Vectors, OfMysql9AreBytesOnEveryPath) {
  const bool has_type =
      orders().sql().number("SELECT 0 /*!90000 + 1 */") == 1 && orders().is_oracle_mysql();
  orders().create_table(has_type ? "t (v VECTOR(2))" : "t (v VARBINARY(8))");
  orders().sql().run("INSERT INTO t VALUES (X'0000C03F00000040')");
  for (const Path path : {Path::query, Path::large}) {
    commit_on(Server::mysql, [&](const Branch& branch) {
      send_by(path, branch, "INSERT INTO t VALUES (?)",
              {send_by(path, branch, "SELECT v FROM t", {})[0][0]});
    });
  }
  EXPECT_EQ(orders().sql().column("SELECT HEX(v) FROM t"), Strings(3, "0000C03F00000040"));
}

using WholeDecimals = SqlTest;

TEST_F(WholeDecimals, AreNotIntegersToMysql) {
  const Decimal large{"10000000000"};
  EXPECT_EQ(value_on(Server::mysql, "SELECT ? * ?", {large, large}).as<double>(), 1e20);
}

using Bits = SqlTest;

TEST_F(Bits, KeepTheirNumberThroughExpressions) {
  orders().create_table("t (v BIT(16))");
  orders().sql().run("INSERT INTO t VALUES (16706)");
  for (const char* sql : {"SELECT v FROM t", "SELECT MAX(v) FROM t", "SELECT (SELECT v FROM t)",
                          "SELECT COALESCE(v) FROM t", "SELECT v FROM t UNION SELECT v FROM t"}) {
    for (const Path path : {Path::query, Path::large}) {
      EXPECT_EQ(send_by(path, manager().begin().on("orders"), sql, {})[0][0].as<int>(), 16706)
          << sql;
    }
  }
  orders().sql().run("UPDATE t SET v = 12593");  // whose bytes are "11"
  EXPECT_EQ(value_on(Server::mysql, "SELECT v FROM t"), Value{12593});
  orders().sql().run("UPDATE t SET v = 11");
  EXPECT_EQ(error_from([&] { value_on(Server::mysql, "SELECT LEAST(v, v) FROM t"); }).code(),
            Errc::conversion);
}

TEST_F(Bits, CrossByTheCastsThatTheRefusalsName) {
  orders().create_table("t (id INT, v BIT(16))");
  ledger().create_table("t (v varbit(16))");
  expect_refused(
      [](Transaction& tx) { tx.on("orders").exec("UPDATE t SET id = ?, v = ? WHERE 1", 1, "11"); });
  expect_refused(
      [](Transaction& tx) { tx.on("orders").exec("INSERT INTO t (v, id) VALUES (?, 1)", "11"); });
  manager().run([](Transaction& tx) {
    tx.on("orders").exec("INSERT INTO t VALUES (?, CAST(CONV(?, 2, 10) AS UNSIGNED))", "1", "11");
    tx.on("ledger").exec("INSERT INTO t VALUES ($1::bigint::bit(16))", 10);
  });
  EXPECT_EQ(orders().sql().number("SELECT v + 0 FROM t"), 3);
  EXPECT_EQ(ledger().sql().text("SELECT v FROM t"), "0000000000001010");
}

}  // namespace
}  // namespace xatm::test
