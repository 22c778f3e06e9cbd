// Random work through one long-lived Manager, and the same through a new connection for each
// transaction. XATM_SEED chooses other work.

#include <cstdlib>
#include <random>

#include "sql/fixture.hpp"

namespace xatm::test {
namespace {

struct Step {
  std::string sql;  ///< OTHER stands for a second schema, with a table like the first's.
  Values values{};
  Path path = Path::query;
};

struct Round {
  std::string migration;
  std::vector<Step> steps;
  bool commits = true;
};

class Generator {
 public:
  Generator(Server server, unsigned seed) : mysql_{server == Server::mysql}, random_{seed} {}

  Round round() {
    Round round{chance(5) ? migration() : "", {}, !chance(4)};
    for (int left = 1 + below(4); left > 0; --left) {
      round.steps.push_back(chance(4) ? Step{session_command()} : statement());
    }
    return round;
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }
  bool chance(int one_in) { return below(one_in) == 0; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  Value value() {
    return among<Value>({nullptr, 7, 500, 101, -1, "7", "00501", "1.50", "é😀", "", "2026-01-02",
                         Decimal{"1234567.89"}, 0.1, true, Bytes{std::byte{'7'}},
                         Timestamp{std::chrono::sys_days{2026y / 1 / 2} + 3h + 4us}});
  }

  std::string migration() {
    if (chance(4)) {
      has_extra_ = !has_extra_;
      return has_extra_ ? "ALTER TABLE t ADD COLUMN extra INT DEFAULT 3"
                        : "ALTER TABLE t DROP COLUMN extra";
    }
    const auto* type = among({"INT", "SMALLINT", "VARCHAR(40)", "FLOAT(24)", "NUMERIC(12, 2)",
                              "DATE", mysql_ ? "DATETIME(6)" : "TIMESTAMP", "VARCHAR(40)"});
    return fmt::format("UPDATE t SET v = NULL; ALTER TABLE t {} {} {}",
                       mysql_ ? "MODIFY v" : "ALTER v TYPE", type, mysql_ ? "" : "USING NULL");
  }

  std::string session_command() {
    if (mysql_) {
      return among({"USE OTHER", "SET sql_mode = ''", "SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'",
                    "SET time_zone = '+09:00'", "SET NAMES latin1", "SELECT @x := 5", "SET @x = 6",
                    "SET sql_select_limit = 1", "SET auto_increment_increment = 10",
                    "SELECT GET_LOCK(DATABASE(), 0)", "SELECT LAST_INSERT_ID(9)",
                    "PREPARE mine FROM 'SELECT 1'", "EXECUTE mine",
                    "SET div_precision_increment = 9",
                    "CREATE TEMPORARY TABLE t (id SERIAL, v INT)"});
    }
    return among(
        {"SET search_path = OTHER", "SET LOCAL search_path = OTHER", "SET TimeZone = 'Asia/Tokyo'",
         "SET DateStyle = 'German, DMY'", "SET client_encoding = LATIN1", "SET app.x = '5'",
         "SELECT set_config('extra_float_digits', '-3', false)", "SELECT pg_advisory_lock(1)",
         "SELECT pg_advisory_unlock(1)", "PREPARE mine AS SELECT 1", "EXECUTE mine",
         "DEALLOCATE ALL", "DECLARE c CURSOR WITH HOLD FOR SELECT 1", "FETCH c", "SELECT lastval()",
         "SET transform_null_equals = on", "CREATE TEMPORARY TABLE t (id SERIAL, v INT)"});
  }

  Step statement() {
    const std::string mark = mysql_ ? "?" : "$1";
    const Path path = every_path.at(static_cast<std::size_t>(below(every_path.size())));
    switch (below(6)) {
      case 0: return {"SELECT * FROM t ORDER BY id", {}, path};
      case 1: return {"SELECT id, v FROM t WHERE v = " + mark + " ORDER BY id", {value()}, path};
      case 2: return {"UPDATE t SET v = " + mark + " WHERE id % 3 = 0", {value()}, path};
      case 3:
        return {mysql_ ? "SELECT @x, @xatm_1, LAST_INSERT_ID(), 1 / 3, FROM_UNIXTIME(0), "
                         "IS_FREE_LOCK(DATABASE())"
                       : "SELECT current_setting('app.x', true), 1 = NULL, 0.1::float8 + 0.2, "
                         "'01/02/2026'::date, to_timestamp(0)::text"};
      default: return {"INSERT INTO t (v) VALUES (" + mark + ")", {value()}, path};
    }
  }

  bool mysql_;
  std::mt19937 random_;
  bool has_extra_ = false;
};

/// A job of its own, which keeps a transcript.
class Player : public Rig {
 public:
  explicit Player(Server server) : server_{server}, other_{db().add_schema("other")} {
    std::erase_if(config().resources,
                  [&](const auto& entry) { return entry.first != resource_on(server); });
    config().log = directory() / "log";
    db().create_table("t (id SERIAL, v INT)");
    db().create_table(other_ + ".t (id SERIAL, v VARCHAR(40))");
  }

  Strings play(Manager& manager, const Round& round) {
    if (!round.migration.empty()) {
      db().sql().run(round.migration);
    }
    Strings said;
    try {
      Transaction tx = manager.begin();
      for (const Step& step : round.steps) {
        said.push_back(step.sql + " gave");
        std::string sql = step.sql;
        if (const std::size_t at = sql.find("OTHER"); at != std::string::npos) {
          sql.replace(at, 5, other_);
        }
        for (const Row& row : send_by(step.path, tx.on(resource_on(server_)), sql, step.values)) {
          for (const Value& value : row) {
            said.back() += fmt::format(" {}:{}", value.variant().index(),
                                       value.as<std::optional<std::string>>().value_or(""));
          }
        }
      }
      round.commits ? static_cast<void>(tx.commit()) : tx.rollback();
      said.emplace_back("ended");
    } catch (const Error& error) {
      said.push_back(fmt::format("failed: {} {}", to_string(error.code()), error.server_code()));
    }
    return said;
  }

  std::vector<Strings> rows(bool of_other) {
    return db().sql().run(
        fmt::format("SELECT * FROM {}t ORDER BY id", of_other ? other_ + "." : ""));
  }

 private:
  Database& db() { return database(server_); }

  Server server_;
  std::string other_;
};

class Differential : public testing::TestWithParam<Server> {};

TEST_P(Differential, APooledConnectionActsAsANewOne) {
  const char* chosen = std::getenv("XATM_SEED");
  const auto seed = static_cast<unsigned>(chosen != nullptr ? std::stoul(chosen) : 1);
  Generator generator{GetParam(), seed};
  Player pooled{GetParam()};
  Player fresh{GetParam()};
  Manager long_lived{pooled.config()};
  int ended = 0;
  constexpr int rounds = 250;
  for (int number = 0; number < rounds; ++number) {
    SCOPED_TRACE(fmt::format("seed {}, round {}", seed, number));
    const Round round = generator.round();
    Manager short_lived{fresh.config()};
    const Strings expected = fresh.play(short_lived, round);
    ASSERT_EQ(pooled.play(long_lived, round), expected);
    ASSERT_EQ(pooled.rows(false), fresh.rows(false));
    ASSERT_EQ(pooled.rows(true), fresh.rows(true));
    ended += expected.back() == "ended" ? 1 : 0;
  }
  EXPECT_GT(ended, rounds / 4) << "too little of the work ran to its end";
}

INSTANTIATE_TEST_SUITE_P(On, Differential, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
