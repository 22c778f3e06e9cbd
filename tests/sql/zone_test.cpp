// Servers whose time zone is not UTC.

#include <list>

#include "sql/fixture.hpp"

namespace xatm::test {
namespace {

using std::chrono::sys_days;

Timestamp now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

class Zoned : public SqlServerTest {
 protected:
  /// Twelve hours behind UTC, on both servers.
  void move_west() {
    zones_.emplace_back(Server::mysql, "time_zone", "'-12:00'");
    zones_.emplace_back(Server::postgres, "TimeZone", "'Etc/GMT+12'");
  }
  void choose(TimeZone zone) {
    settings(Server::mysql).time_zone = settings(Server::postgres).time_zone = zone;
  }

  /// Berlin's rules of 2026, which MySQL has only once they are loaded.
  void move_to_berlin() {
    if (server() == Server::mysql) {
      db().sql().run(
          "REPLACE INTO mysql.time_zone VALUES (1, 'N'); "
          "REPLACE INTO mysql.time_zone_name VALUES ('Europe/Berlin', 1); "
          "REPLACE INTO mysql.time_zone_transition_type VALUES (1, 0, 3600, 0, 'CET'), "
          "(1, 1, 7200, 1, 'CEST')");
      for (auto year = 2020y; year <= 2037y; ++year) {
        for (const auto& [month, type] : {std::pair{3U, 1}, {10U, 0}}) {
          const std::chrono::sys_seconds change =
              sys_days{year / std::chrono::month{month} / std::chrono::Sunday[std::chrono::last]} +
              1h;
          db().sql().run(fmt::format("REPLACE INTO mysql.time_zone_transition VALUES (1, {}, {})",
                                     change.time_since_epoch().count(), type));
        }
      }
    }
    zones_.emplace_back(server(), pick("time_zone", "TimeZone"), "'Europe/Berlin'");
    choose(TimeZone::server);
    db().create_table(pick("t (wall DATETIME(6), instant TIMESTAMP(6) NULL)",
                           "t (wall timestamp, instant timestamptz)"));
  }

 private:
  std::list<ChangedSetting> zones_;
};

TEST_P(Zoned, ServerIsRefusedBeforeAnythingIsMade) {
  const ChangedSetting zone{server(), pick("time_zone", "TimeZone"),
                            pick("'+09:00'", "'Asia/Tokyo'")};
  const Error error = error_from([&] { manager(); });
  EXPECT_EQ(error.code(), Errc::unsuitable_server);
  EXPECT_TRUE(contains(error.remedy(), "time_zone = \"server\" under [resources." + resource()));
  EXPECT_TRUE(exited(xatm({"check"}), 2, "time_zone"));
  EXPECT_FALSE(std::filesystem::exists(config().log / "data.mdb"));
  EXPECT_THROW(db().sql().run("SELECT * FROM xatm_anchor"), std::runtime_error);
}

TEST_P(Zoned, ServerStillHasItsWorkRecoveredAndShown) {
  first_run();
  leave_in_doubt(server() == Server::mysql ? Stage::ledger_committed : Stage::orders_committed);
  move_west();
  EXPECT_TRUE(exited(xatm({"status"}), 3, "commit"));
  if (server() == Server::mysql) {
    EXPECT_TRUE(exited(xatm({"recover"}), 0));
  } else {
    EXPECT_EQ(error_from([&] { manager(); }).code(), Errc::unsuitable_server);
  }
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_TRUE(exited(xatm({"status"}), 0));
}

TEST_P(Zoned, AsTheServerAgreesWithItsOtherClients) {
  move_west();
  choose(TimeZone::server);
  db().create_table(pick("hold (expires DATETIME(6))", "hold (expires timestamp)"));
  const auto client = db().connect();
  client->run(pick("SET time_zone = '-12:00'", "SET TimeZone = 'Etc/GMT+12'"));
  client->run("INSERT INTO hold VALUES (NOW() + INTERVAL " + pick("1 HOUR)", "'1 hour')"));
  for (const Path path : every_path) {
    commit_on(server(), [&](const Branch& branch) {
      send_by(path, branch, "INSERT INTO hold VALUES " + pick("(?)", "($1)"), {now() + 1h});
      EXPECT_EQ(branch.exec("DELETE FROM hold WHERE expires < NOW()"), 0U);
      for (const Row& row :
           send_by(std::max(path, Path::query) == Path::query ? Path::query : Path::large, branch,
                   "SELECT expires FROM hold", {})) {
        EXPECT_LT(abs(row[0].as<Timestamp>() - (now() + 1h)), 10min);
      }
    });
  }
  EXPECT_EQ(client->number("SELECT COUNT(*) FROM hold WHERE expires > NOW() AND expires < "
                           "NOW() + INTERVAL " +
                           pick("2 HOUR", "'2 hours'")),
            6);
}

TEST_P(Zoned, EndOfTimeIsWrittenBackAsItWasRead) {
  move_west();
  choose(TimeZone::server);
  db().create_table(pick("t (v DATETIME)", "t (v timestamp)"));
  db().sql().run("INSERT INTO t VALUES ('9999-12-31 23:59:59')");
  commit_on(server(), [](const Branch& branch) {
    branch.exec("INSERT INTO t VALUES " + pick("(?)", "($1)"),
                branch.query("SELECT v FROM t")[0][0]);
  });
  EXPECT_EQ(db().sql().column("SELECT v FROM t"), Strings(2, "9999-12-31 23:59:59"));
}

TEST_P(Zoned, BothServersShowTheSameClock) {
  move_west();
  for (const auto& [zone, offset] : {std::pair{TimeZone::server, -12h}, {TimeZone::utc, 0h}}) {
    close_manager();
    choose(zone);
    const Value shown =
        value_on(server(), pick("SELECT CAST(NOW() AS CHAR)", "SELECT localtimestamp::text"));
    EXPECT_LT(abs(shown.as<Timestamp>() - (now() + offset)), 10min);
  }
}

TEST_P(Zoned, ByTheJobsOwnSqlKeepsInstants) {
  db().create_table(pick("t (v TIMESTAMP NULL)", "t (v timestamptz)"));
  const Timestamp noon = sys_days{2026y / 7 / 1} + 12h;
  commit_on(server(), [&](const Branch& branch) {
    branch.exec(pick("SET time_zone = '+09:00'", "SET TimeZone = 'Asia/Tokyo'"));
    branch.exec("INSERT INTO t VALUES " + pick("(?)", "($1)"), noon);
    EXPECT_EQ(branch.query("SELECT v FROM t")[0][0], Value{noon});
  });
  EXPECT_EQ(db().sql().text("SELECT v FROM t").substr(0, 19), "2026-07-01 12:00:00");
}

TEST_P(Zoned, WithSummerTimeFollowsTheServersRulesToTheSecond) {
  move_to_berlin();
  const Timestamp spring = sys_days{2026y / 3 / 29} + 1h;
  for (const auto& [instant, wall] :
       {std::pair<Timestamp, std::string>{spring - 1s, "2026-03-29 01:59:59"},
        {spring, "2026-03-29 03:00:00"},
        {sys_days{2026y / 12 / 31} + 23h, "2027-01-01 00:00:00"},
        {sys_days{2099y / 7 / 1}, "2099-07-01 02:00:00"}}) {
    commit_on(server(), [&, &instant = instant](const Branch& branch) {
      branch.exec("DELETE FROM t");
      branch.exec("INSERT INTO t (wall) VALUES " + pick("(?)", "($1)"), instant);
    });
    EXPECT_EQ(db().sql().text("SELECT wall FROM t").substr(0, 19), wall);
    EXPECT_EQ(value_on(server(), "SELECT wall FROM t"), Value{instant});
  }
}

TEST_P(Zoned, WhereClocksGoBackNothingIsGuessed) {
  move_to_berlin();
  const Timestamp second_half_past_two = sys_days{2026y / 10 / 25} + 1h + 30min;
  const auto store = [&](const char* column, const Value& value) {
    commit_on(server(), [&](const Branch& branch) {
      branch.exec("DELETE FROM t");
      branch.exec(fmt::format("INSERT INTO t ({}) VALUES {}", column, pick("(?)", "($1)")), value);
    });
  };
  if (server() == Server::mysql) {
    EXPECT_EQ(error_from([&] { store("instant", second_half_past_two); }).code(), Errc::conversion);
    store("instant", second_half_past_two - 1h);
    EXPECT_EQ(db().sql().number("SELECT UNIX_TIMESTAMP(instant) FROM t"), 1'792'888'200);
    EXPECT_EQ(error_from([&] { value_on(server(), "SELECT instant FROM t"); }).code(),
              Errc::conversion);
  } else {
    store("instant", second_half_past_two);
    EXPECT_EQ(value_on(server(), "SELECT instant FROM t"), Value{second_half_past_two});
  }
  store("wall", "2026-10-25 02:30:00");
  const Value ambiguous = value_on(server(), "SELECT wall FROM t");
  EXPECT_EQ(error_from([&] { (void)ambiguous.as<Timestamp>(); }).code(), Errc::conversion);
  const Server other = other_than(server());
  EXPECT_EQ(error_from([&] { value_on(other, "SELECT " + pick("$1", "?"), {ambiguous}); }).code(),
            Errc::conversion);
  store("wall", ambiguous);
  EXPECT_EQ(db().sql().text("SELECT wall FROM t").substr(0, 19), "2026-10-25 02:30:00");
}

INSTANTIATE_TEST_SUITE_P(On, Zoned, both_servers, server_name);

using London = SqlTest;

TEST_F(London, IsNotTakenForUtcInWinter) {
  const ChangedSetting zone{Server::postgres, "TimeZone", "'Europe/London'"};
  EXPECT_TRUE(contains(error_from([&] { manager(); }).cause(), "Europe/London"));
}

}  // namespace
}  // namespace xatm::test
