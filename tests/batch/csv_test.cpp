// CSV files as people save them, into both servers.

#include "batch/fixture.hpp"

namespace xatm::test {
namespace {

class Csv : public ManagerTest {
 protected:
  Csv() {
    orders().create_table(
        "pay (id INT PRIMARY KEY, full_name VARCHAR(20) CHARACTER SET utf8mb4, amount "
        "DECIMAL(12,2), made DATETIME, paid BOOLEAN)");
    ledger().create_table(
        "pay (made TIMESTAMP(0), paid BOOLEAN, amount DECIMAL(12,2), full_name VARCHAR(20), id INT "
        "PRIMARY KEY)");
  }

  Finished load(const std::string& text, const Arguments& more = {}, const std::string& run = "") {
    write_file("in.csv", text);
    return xatm(joined({"batch", "--run", run.empty() ? std::to_string(++runs_) : run, "--csv",
                        "in.csv", "--into", "orders", "pay", "--into", "ledger", "pay"},
                       more));
  }

  /// What both hold, which is then deleted.
  std::string take(const std::string& columns =
                       "id, CONCAT('<', full_name, '>'), amount, made, CAST(paid AS INT)") {
    const auto rows_on = [&](Database& each) {
      std::string sql = fmt::format("SELECT {} FROM pay ORDER BY id", columns);
      if (const std::size_t at = sql.find("CONCAT");
          at != std::string::npos && &each == &ledger()) {
        sql.replace(at, sql.find(')', at) + 1 - at, "'<' || full_name || '>'");
      } else if (const std::size_t cast = sql.find("AS INT"); cast != std::string::npos) {
        sql.replace(cast, 6, "AS SIGNED");
      }
      std::string rows = rows_in(each, sql);
      each.sql().run("DELETE FROM pay");
      return rows;
    };
    std::string rows = rows_on(orders());
    EXPECT_EQ(rows_on(ledger()), rows);
    return rows;
  }

 private:
  int runs_ = 0;
};

TEST_F(Csv, EverySavingGivesTheCleanFilesResult) {
  for (const char* text :
       {"id,full_name,amount,made,paid\n1,Café,1234.50,2026-01-31 17:30,1\n2,\"a, "
        "b\",-7,2026-02-01,0\n",
        "\xEF\xBB\xBFID,Full Name,AMOUNT,Made,Paid\r\n\r\n1,Café,\"1,234.5\",1/31/2026 5:30 "
        "PM,TRUE\r\n,,,,\r\n2,\"a, b\",-7.00,2026/2/1,false",
        "Payments \"May\";;;;\n\nid;full_name;amount;made;paid;\n1;Café;1.234,50;31.01.2026 "
        "17:30;yes;\n2;a, b;-7,0;01.02.2026;N;\n",
        "sep=\t\rpaid\tmade\tamount\tfull_name\tid\rt\t2026-01-31T18:30:00+01:00\t1\xC2\xA0"
        "234,5\tCafé\t1\rf\t20260201\t-7\ta, b\t002\r",
        "id, full_name, amount, made, paid\n1, Café, 1234.5, 31 Jan 2026 17:30, 1\n2, \"a, b\", "
        "-7, \"February 1, 2026\", 0\n",
        "\"id\"|\"full_name\"|\"amount\"|\"made\"|\"paid\"\n\"1\"|\"Café\"|\"1'234.50\"|\"31-01-"
        "2026 17:30\"|\"1\"\n2.0|a, b|-7|1-Feb-2026|0\n"}) {
    EXPECT_TRUE(exited(load(text), 0, "2 applied")) << text;
    EXPECT_EQ(take(), "1|<Café>|1234.50|2026-01-31 17:30:00|1 2|<a, b>|-7.00|2026-02-01 00:00:00|0")
        << text;
  }
}

TEST_F(Csv, TextArrivesExactly) {
  EXPECT_TRUE(exited(load("id,full_name,amount\n1,,\n2,\"\",\"\"\n3,\\N,\n4,\\.,\n5,\"a\"\"'\\\","
                          "\n6,\"x\r\ny\n\",\n7, 😀 ,\n8,NULL,\n9,'007,\n"),
                     0));
  EXPECT_EQ(take("id, CONCAT('<', full_name, '>')"),
            "1|NULL 2|<> 3|<\\N> 4|<\\.> 5|<a\"'\\> 6|<x\r\ny\n> 7|< 😀 > 8|<NULL> 9|<'007>");
}

TEST_F(Csv, AFaultIsNamedBeforeAnythingIsApplied) {
  const std::string good = "id,full_name,amount,made\r\n1,\"two\r\nlines\",5.5,\r\n\r\n";
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {good + "2,,\"1,234\",", "line 5: '1,234' in the column 'amount' is ambiguous"},
           {good + "2,,1.230,", "--decimal-mark"},
           {good + "2,,\"1,5\",", "another decimal mark"},
           {good + "2,,5,01/02/2026", "--date-order"},
           {good + "2,,5,13/02/2026\n3,,5,02/14/2026",
            "line 6: '02/14/2026' in the column 'made' has"},
           {good + "2,,5,13/02/26", "century"},
           {good + "2,,5,2026-02-30", "is not a date"},
           {good + "2,,5,today", "is not a date"},
           {good + "2,,12,50,", "line 5: the header has 4 cells, and this row has 5"},
           {good + "2,,1.2E+15,", "is not a number"},
           {good + "2,,0.1255,", "too many decimals"},
           {good + "Total,,5,", "'Total' in the column 'id' is not a whole number"},
           {good + "2,Caf\xE9,5,", "is not UTF-8"},
           {good + "2,a name that is far too long,5,", "is too long"},
           {good + "2,\"a\n3,b,5,\n", "line 5: a quote is never closed"},
           {good + "2,3\" pipe,5,\n", "line 5: a quote is out of place"},
           {"2,b,5,\n" + good, "line 1: this looks like data"},
           {good + "id,full_name,amount,made", "line 5: the header is repeated"},
           {"id,amount\n2,5\n" + good, "line 1: this looks like data"},
           {"id,amount,Amount\n1,5,6\n", "two columns are named 'Amount'"},
           {"id,amuont\n1,5\n", "no column to store 'amuont' in"},
           {"id,amount,\n1,5,50\n", "line 2: cell 3 has no heading"},
           {"1,5\n", "with a header row"}}) {
    EXPECT_TRUE(exited(load(text, {"--chunk-size", "1"}, "faults"), 2, words)) << text;
  }
  EXPECT_EQ(take(), "");
  EXPECT_TRUE(exited(load("id;amount;made\n1;1.230;01/02/2026\n",
                          {"--decimal-mark", "comma", "--date-order", "dmy"}, "faults"),
                     0));
  EXPECT_TRUE(exited(load("id;amount;made\n2;1.230;01/02/2026\n",
                          {"--decimal-mark", "point", "--date-order", "mdy"}),
                     0));
  EXPECT_EQ(take("amount, made"), "1230.00|2026-02-01 00:00:00 1.23|2026-01-02 00:00:00");
}

TEST_F(Csv, RejectsAreClosedInTheirRunAndCanBeFedBack) {
  ledger().sql().run("INSERT INTO pay (id) VALUES (2)");
  const std::string text =
      "Title\nid;full_name;amount\n1;a;1\n\n2;=cmd();1.000\n3;007;x\n4;\"\";0,125\n5;e;5\n";
  const Arguments flags{"--decimal-mark", "comma", "--rejects", "bad.csv"};
  EXPECT_TRUE(exited(load(text, flags, "first"), 4,
                     "line 5 is set aside: resource 'ledger': duplicate key"));
  std::string rejects = contents_of(directory() / "bad.csv");
  EXPECT_TRUE(rejects.starts_with(
      "\xEF\xBB\xBFid;full_name;amount;xatm_line;xatm_reject;xatm_error\n2;'=cmd();'1.000;5;"))
      << rejects;
  EXPECT_TRUE(contains(rejects, "\n3;'007;x;6;"));

  // Its cause has gone, but the row is in the file. A job that died before writing that writes it
  // now.
  ledger().sql().run("DELETE FROM pay WHERE id = 2");
  std::filesystem::remove(directory() / "bad.csv");
  EXPECT_TRUE(exited(load(text, flags, "first"), 4,
                     "5 in all: 0 applied, 2 already done, 3 set aside, 0 left"));
  EXPECT_EQ(contents_of(directory() / "bad.csv"), rejects);

  rejects.replace(rejects.find(";x;"), 3, ";3;");
  rejects.replace(rejects.find("0,125"), 5, "0,12");
  write_file("bad.csv", rejects);
  EXPECT_TRUE(exited(load(text, flags, "first"), 2,
                     "bad.csv holds something other than this run's rejects"));
  EXPECT_EQ(contents_of(directory() / "bad.csv"), rejects);
  EXPECT_TRUE(exited(load(rejects, {"--decimal-mark", "comma"}), 0, "3 applied"));
  EXPECT_TRUE(exited(load(rejects, {"--decimal-mark", "comma"}), 2,
                     "has been fed back already, as run '1'"));
  EXPECT_EQ(take("CONCAT('<', full_name, '>'), amount"),
            "<a>|1.00 <=cmd()>|1000.00 <007>|3.00 <>|0.12 <e>|5.00");
}

TEST_F(Csv, ARunGoesOnOnceAColumnHasBeenWidened) {
  const std::string text = "id,amount\n1,1\n2,2.5555\n";
  EXPECT_TRUE(exited(load(text, {"--max-set-aside", "1"}, "run"), 4, "1 applied"));
  orders().sql().run("ALTER TABLE pay MODIFY amount DECIMAL(12,4)");
  ledger().sql().run("ALTER TABLE pay ALTER amount TYPE DECIMAL(12,4)");
  EXPECT_TRUE(exited(load(text, {}, "run"), 0, "1 applied, 1 already done"));
  EXPECT_EQ(take("amount"), "1.0000 2.5555");
}

TEST_F(Csv, AValueOfUnknownTypeIsNeverLeftToTheServersGuess) {
  ledger().sql().run(
      "CREATE PROCEDURE enter(a numeric, d date) LANGUAGE sql AS 'INSERT INTO pay (id, amount, "
      "made) VALUES (1, a, d)'");
  write_file("in.csv", "amount;made\n1.250;01/02/2026\n");
  const auto call = [&](const char* with) {
    return xatm({"batch", "--run", "r", "--csv", "in.csv", "--decimal-mark", "comma",
                 "--date-order", "dmy", "--on", "ledger", "CALL enter($1, $2)", "--with", with,
                 "--on", "orders", "INSERT INTO pay (id, amount, made) SELECT 1, ?, ?", "--with",
                 with});
  };
  EXPECT_TRUE(
      exited(call("amount,made:date"), 2, "write amount:text, amount:number or amount:date"));
  EXPECT_TRUE(exited(call("amount:number,made"), 2, "made:date"));
  EXPECT_TRUE(exited(call("amount:number,made:date"), 0));
  EXPECT_EQ(take("amount, made"), "1250.00|2026-02-01 00:00:00");
}

TEST_F(Csv, ARunThatHasAppliedItemsRefusesOtherTables) {
  const Arguments one{"batch",  "--run",  "run", "--csv", write_file("one.csv", "id\n1\n"),
                      "--into", "orders", "pay"};
  EXPECT_TRUE(exited(xatm(one), 0, "1 applied"));
  EXPECT_TRUE(exited(load("id\n1\n", {}, "run"), 2, "1 of its 1 items with other steps"));
  EXPECT_TRUE(exited(xatm(one), 0, "1 already done"));
  EXPECT_EQ(rows_in(orders(), "SELECT id FROM pay") + rows_in(ledger(), "SELECT id FROM pay"), "1");
}

TEST_F(Csv, ADryRunBeginsNoRun) {
  EXPECT_TRUE(exited(load("id\n1\n2\n", {"--dry-run"}, "run"), 0, "2 would be tried"));
  EXPECT_TRUE(exited(load("id,paid\n1,1\n2,7\n", {"--dry-run", "--rejects", "r.csv"}, "run"), 0,
                     "line 3 would be set aside: '7' in the column 'paid' is not true or false"));
  EXPECT_TRUE(exited(load("id\n3\n", {}, "run"), 0, "1 applied"));
  EXPECT_TRUE(exited(load("id\n4\n", {"--dry-run"}, "run"), 2, "different input"));
  EXPECT_EQ(take("id"), "3");
}

}  // namespace
}  // namespace xatm::test
