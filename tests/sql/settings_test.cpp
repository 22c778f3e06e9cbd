// One server setting at a time: a crash and its recovery end right, or the job is refused by name.

#include <future>

#include "sql/fixture.hpp"

namespace xatm::test {
namespace {

enum class Verdict : std::uint8_t { works, refuses_work, refuses_all };
enum class Change : std::uint8_t { live, at_start };

struct SettingRow {
  const char* name;  ///< Begins with what it touches.
  Server server;
  /// "MariaDB's|MySQL's", where they differ.
  const char* setting;
  const char* value;
  Verdict verdict = Verdict::works;
  Change change = Change::live;
  const char* with = nullptr;  ///< Another option for the server's start.
};

constexpr Server on_mysql = Server::mysql;
constexpr Server on_postgres = Server::postgres;

// From the servers' lists of variables.
// clang-format off
const std::array setting_rows = std::to_array<SettingRow>({
    {"CommitChains", on_mysql, "completion_type", "CHAIN"},
    {"CommitReleases", on_mysql, "completion_type", "'RELEASE'"},
    {"CommitNotAutomatic", on_mysql, "autocommit", "0"},
    {"CommitReadUncommitted", on_mysql, "tx_isolation|transaction_isolation", "'READ-UNCOMMITTED'"},
    {"CommitSerializable", on_mysql, "tx_isolation|transaction_isolation", "'SERIALIZABLE'"},
    {"CommitReadOnlyByDefault", on_mysql, "tx_read_only|transaction_read_only", "1", Verdict::refuses_work},
    {"CommitReadOnly", on_mysql, "read_only", "1", Verdict::refuses_all},
    {"CommitSafeUpdates", on_mysql, "sql_safe_updates", "1"},
    {"CommitSelectLimit", on_mysql, "sql_select_limit", "1"},
    {"CommitJoinSize", on_mysql, "max_join_size", "1"},
    {"CommitInitConnect", on_mysql, "init_connect", "'SET autocommit = 0, completion_type = CHAIN'"},
    {"RollbackOnTimeout", on_mysql, "innodb_rollback_on_timeout", "ON", Verdict::works, Change::at_start},
    {"CacheOrDetach", on_mysql, "query_cache_type|xa_detach_on_prepare", "ON", Verdict::works, Change::at_start},
    {"EngineByDefault", on_mysql, "default_storage_engine", "MyISAM"},
    {"NoTracking", on_mysql, "session_track_schema", "OFF"},
    {"NoForeignKeyChecks", on_mysql, "foreign_key_checks", "0"},
    {"FlushNever", on_mysql, "innodb_flush_log_at_trx_commit", "0", Verdict::refuses_all},
    {"FlushEachSecond", on_mysql, "innodb_flush_log_at_trx_commit", "2", Verdict::refuses_all},
    {"FlushMethod", on_mysql, "innodb_flush_method", "nosync", Verdict::refuses_all, Change::at_start},
    {"FlushNoDoublewrite", on_mysql, "innodb_doublewrite", "0", Verdict::works, Change::at_start},
    {"BinlogRows", on_mysql, "binlog_format", "ROW", Verdict::works, Change::at_start, "--log-bin=binlog"},
    {"BinlogStatements", on_mysql, "binlog_format", "STATEMENT", Verdict::refuses_work, Change::at_start, "--log-bin=binlog"},
    {"ParseLoosely", on_mysql, "sql_mode", "''"},
    {"ParseAnsi", on_mysql, "sql_mode", "'ANSI'"},
    {"ParseNoBackslash", on_mysql, "sql_mode", "'NO_BACKSLASH_ESCAPES'"},
    {"ParseOracle", on_mysql, "sql_mode", "'ORACLE'|'TRADITIONAL'"},
    {"ValueEmptyIsNull", on_mysql, "sql_mode", "'EMPTY_STRING_IS_NULL'|'PAD_CHAR_TO_FULL_LENGTH'"},
    {"ValueRoundsTime", on_mysql, "sql_mode", "'TIME_ROUND_FRACTIONAL'|'TIME_TRUNCATE_FRACTIONAL'"},
    {"ValueCharacterSet", on_mysql, "character_set_server", "latin1"},
    {"ValueInitNames", on_mysql, "init_connect", "'SET NAMES latin1'"},
    {"ValueAutoIsNull", on_mysql, "sql_auto_is_null", "1"},
    {"ValueSmallPacket", on_mysql, "max_allowed_packet", "16384"},
    {"TimeZone", on_mysql, "time_zone", "'+09:00'", Verdict::refuses_work},
    {"TimeZoneUtc", on_mysql, "time_zone", "'+00:00'"},
    {"TimeNames", on_mysql, "lc_time_names", "'de_DE'"},
    {"MessagesInGerman", on_mysql, "lc_messages", "'de_DE'"},

    {"PgCommitAsynchronous", on_postgres, "synchronous_commit", "off"},
    {"PgCommitLocal", on_postgres, "synchronous_commit", "local"},
    {"PgCommitDelay", on_postgres, "commit_delay", "1000"},
    {"PgCommitSerializable", on_postgres, "default_transaction_isolation", "serializable"},
    {"PgCommitDeferrable", on_postgres, "default_transaction_deferrable", "on", Verdict::works, Change::at_start, "--default_transaction_isolation=serializable"},
    {"PgCommitReadOnly", on_postgres, "default_transaction_read_only", "on", Verdict::refuses_work},
    {"PgCommitQuiet", on_postgres, "client_min_messages", "error"},
    {"PgTalkative", on_postgres, "client_min_messages", "log"},
    {"PgStatementTimeout", on_postgres, "statement_timeout", "'20s'"},
    {"PgNoTracking", on_postgres, "track_activities", "off"},
    {"PgNoCounts", on_postgres, "track_counts", "off"},
    {"PgNoSlots", on_postgres, "max_prepared_transactions", "0", Verdict::refuses_all, Change::at_start},
    {"PgFlushNever", on_postgres, "fsync", "off", Verdict::refuses_all},
    {"PgFlushRetried", on_postgres, "data_sync_retry", "on", Verdict::refuses_work, Change::at_start},
    {"PgFlushNoFullPages", on_postgres, "full_page_writes", "off"},
    {"PgFlushMinimalWal", on_postgres, "wal_level", "minimal", Verdict::works, Change::at_start, "--max_wal_senders=0"},
    {"PgParseBackslashes", on_postgres, "standard_conforming_strings", "off"},
    {"PgParseNoBackslashQuote", on_postgres, "backslash_quote", "off"},
    {"PgParseNullEquals", on_postgres, "transform_null_equals", "on"},
    {"PgParseArrayNulls", on_postgres, "array_nulls", "off"},
    {"PgParseQuoteAll", on_postgres, "quote_all_identifiers", "on"},
    {"PgParseCustomPlans", on_postgres, "plan_cache_mode", "force_custom_plan"},
    {"PgValueBytea", on_postgres, "bytea_output", "escape"},
    {"PgValueDigits", on_postgres, "extra_float_digits", "-5"},
    {"PgValueEncoding", on_postgres, "client_encoding", "LATIN1"},
    {"PgValueInterval", on_postgres, "IntervalStyle", "sql_standard"},
    {"PgTimeStyle", on_postgres, "DateStyle", "'German, DMY'"},
    {"PgTimeZone", on_postgres, "TimeZone", "'America/St_Johns'", Verdict::refuses_work},
    {"PgTimeZoneLikeUtc", on_postgres, "TimeZone", "'Africa/Abidjan'"},
});
// clang-format on

class Setting : public SqlTest, public testing::WithParamInterface<SettingRow> {
 protected:
  std::string choose(const std::string& both) {
    const std::size_t bar = both.find('|');
    return bar != std::string::npos && orders().is_oracle_mysql() ? both.substr(bar + 1)
                                                                  : both.substr(0, bar);
  }

  void expect_exact_values() {
    const bool mysql = GetParam().server == Server::mysql;
    const Values values{"é😀 ' \\ \"",
                        "",
                        0.1 + 0.2,
                        Bytes{std::byte{0}, std::byte{'\\'}},
                        Timestamp{std::chrono::sys_days{2026y / 2 / 3} + 4h + 5us},
                        7};
    const std::string insert = mysql ? "INSERT INTO sample VALUES (?, ?, ?, ?, ?, ?)"
                                     : "INSERT INTO sample VALUES ($1, $2, $3, $4, $5, $6)";
    for (const Path path : {Path::first_in_branch, Path::query, Path::many}) {
      commit_on(GetParam().server,
                [&](const Branch& branch) { send_by(path, branch, insert, values); });
    }
    Transaction tx = manager().begin();
    const Branch& branch = tx.on(resource_on(GetParam().server));
    const Result rows = branch.query("SELECT * FROM sample");
    EXPECT_EQ(rows.size(), 3U);
    for (const Row& row : rows) {
      EXPECT_TRUE(std::equal(values.begin(), values.end(), row.begin()));
    }
    Values too_large = values;
    too_large.back() = 70'000;
    EXPECT_THROW(branch.exec(insert, too_large), Error);
  }
};

TEST_P(Setting, EndsRightOrIsRefusedByName) {
  const SettingRow& row = GetParam();
  const std::string name = choose(row.setting);
  config().pool_size = 2;
  database(row.server)
      .create_table(row.server == Server::mysql
                        ? "sample (a TEXT, b TEXT, c DOUBLE, d BLOB, e DATETIME(6), f SMALLINT)"
                        : "sample (a text, b text, c float8, d bytea, e timestamp, f smallint)");
  if (row.verdict == Verdict::refuses_work) {
    first_run();
    leave_in_doubt(Stage::decided, {1, 2});
  }
  std::optional<ChangedSetting> live;
  ServerControl control{row.server};
  if (row.change == Change::live) {
    live.emplace(row.server, name, choose(row.value));
  } else {
    Arguments options{fmt::format("--{}={}", name, row.value)};
    options.insert(options.end(), row.with != nullptr ? 1 : 0, row.with != nullptr ? row.with : "");
    control.start(options);
  }

  if (row.verdict == Verdict::works) {
    first_run();
    leave_in_doubt(Stage::decided, {1, 2});
    EXPECT_TRUE(exited(xatm({"recover"}), 0));
    leave_in_doubt(Stage::undecided, {3, 4});
    for (int again = 0; again < 2; ++again) {
      EXPECT_TRUE(exited(xatm({"recover"}), 0));
    }
    expect_transfer_commits(5);
    expect_exact_values();
    close_manager();
  } else {
    const std::string named = name == "TimeZone" ? "time_zone" : name;
    EXPECT_TRUE(row.verdict == Verdict::refuses_all || exited(xatm({"recover"}), 0));
    EXPECT_TRUE(contains(error_from([&] { run_transfer(3); }).what(), named));
    EXPECT_TRUE(contains(xatm({"check"}).out, named));
  }
  for (const int number : {1, 2, 3, 4}) {
    const bool kept = number <= 2 && row.verdict != Verdict::refuses_all;
    EXPECT_EQ(fate(number), kept ? Fate::committed : Fate::absent) << number;
  }
}

INSTANTIATE_TEST_SUITE_P(Of, Setting, testing::ValuesIn(setting_rows), row_name);

using FlushingTurnedOff = SqlServerTest;

TEST_P(FlushingTurnedOff, UnderARunningJobIsRefusedAtTheNextCommit) {
  expect_transfer_commits(2);
  const std::string name = pick("innodb_flush_log_at_trx_commit", "fsync");
  const ChangedSetting off{server(), name, "0"};
  EXPECT_TRUE(contains(expect_refused([](Transaction&) {}).what(), name));
  EXPECT_TRUE(
      contains(error_from<RolledBack>([&] { run_transfer(1, {resource()}); }).what(), name));
}

INSTANTIATE_TEST_SUITE_P(On, FlushingTurnedOff, both_servers, server_name);

class AbsentStandby : public SqlTest {
 protected:
  /// Runs `work` until it waits for the standby, and cancels that wait. Returns what it threw.
  std::string cancel_wait_of(const std::function<void()>& work) {
    std::optional<ChangedSetting> standby{std::in_place, Server::postgres,
                                          "synchronous_standby_names", "absent"};
    auto thrown =
        std::async(std::launch::async, [&] { return std::string{error_from(work).what()}; });
    EXPECT_TRUE(eventually([&] {
      return ledger().sql().number(
                 "SELECT COUNT(pg_cancel_backend(pid)) FROM pg_stat_activity "
                 "WHERE wait_event = 'SyncRep'") > 0;
    }));
    standby.reset();
    return thrown.get();
  }

  const ChangedSetting asynchronous{Server::postgres, "synchronous_commit", "off"};
  const ChangedSetting quiet{Server::postgres, "client_min_messages", "error"};
};

TEST_F(AbsentStandby, IsWaitedForByAVoteWhateverTheServerAndTheJobHaveSet) {
  config().recovery_interval = 1h;
  Transaction tx = begin_transfer(1);
  tx.on("ledger").script("SET synchronous_commit = local; SET LOCAL client_min_messages = error");
  EXPECT_TRUE(contains(cancel_wait_of([&] { tx.commit(); }), "standby"));
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(fate(1), Fate::absent);
}

TEST_F(AbsentStandby, IsWaitedForByTheLog) {
  host_log_on(Server::postgres);
  first_run();
  EXPECT_TRUE(contains(cancel_wait_of([&] { first_run(); }), "standby"));
}

}  // namespace
}  // namespace xatm::test
