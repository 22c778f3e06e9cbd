// The keys for a resource's sessions, and files that are nested too deeply.

#include <gtest/gtest.h>

#include "helpers.hpp"
#include "job/config_rules.hpp"

namespace xatm::detail {
namespace {

class ResourceKeys : public testing::Test {
 protected:
  /// `lines` start at line 5, in the table of resource "a".
  [[nodiscard]] Config load(const std::string& lines) const {
    return Config::load(scratch_.write(
        "xatm.toml",
        "name = 'job'\nlog = 'log'\n[resources.a]\nurl = 'mysql://db/shop'\n" + lines));
  }
  [[nodiscard]] ResourceConfig resource(const std::string& lines) const {
    return load(lines).resources.at("a");
  }

  template <class Action>
  static void expect_refusal(const Action& action, const std::string& words) {
    const auto error = test::thrown_by(action);
    ASSERT_TRUE(error) << words;
    EXPECT_EQ(error->code(), Errc::config);
    EXPECT_NE(error->cause().find(words), std::string::npos) << error->cause();
    EXPECT_EQ(error->cause().find("hunter2"), std::string::npos) << error->cause();
  }
  void expect_file_refused(const std::string& lines, const std::string& words) const {
    expect_refusal([&] { return load(lines); }, words);
  }

  static std::string repeated(const std::string& text, std::size_t times) {
    std::string all;
    for (std::size_t count = 0; count < times; ++count) {
      all += text;
    }
    return all;
  }

 private:
  test::Scratch scratch_;
};

TEST_F(ResourceKeys, AreOptional) {
  const ResourceConfig plain = resource("session_sql = []");
  EXPECT_EQ(plain.time_zone, TimeZone::unstated);
  EXPECT_TRUE(plain.session_sql.empty() && plain.unprotected_tables.empty());
  EXPECT_FALSE(plain.lossless_failover);
}

TEST_F(ResourceKeys, AreReadExactlyAndInOrder) {
  const ResourceConfig read = resource(
      "time_zone = \"server\"\r\nlossless_failover = true\r\n"
      "session_sql = [\r\n  \"SET b = 'é'\", # why\r\n  'SET a = 1',\r\n]\r\n"
      "unprotected_tables = ['Visits', 'shop.log']\r\n");
  EXPECT_EQ(read.time_zone, TimeZone::server);
  EXPECT_TRUE(read.lossless_failover);
  EXPECT_EQ(read.session_sql, (std::vector<std::string>{"SET b = 'é'", "SET a = 1"}));
  EXPECT_EQ(read.unprotected_tables, (std::vector<std::string>{"Visits", "shop.log"}));
  EXPECT_EQ(resource("time_zone = 'UTC'").time_zone, TimeZone::utc);
  EXPECT_EQ(resource("time_zone = 'utc'").time_zone, TimeZone::utc);
}

TEST_F(ResourceKeys, EachMistakeIsNamed) {
  for (const auto& [lines, words] : std::vector<std::pair<std::string, std::string>>{
           {"time_zone = 'Asia/Tokyo'", "line 5: `time_zone`"},
           {"time_zone = ''", "line 5: `time_zone`"},
           {"time_zone = 9", "line 5: `time_zone`"},
           {"lossless_failover = 'true'", "line 5: `lossless_failover`"},
           {"session_sql = 'SET hunter2'", "line 5: `session_sql`"},
           {"session_sql = ['a',\n1]", "line 6: `session_sql`"},
           {"unprotected_tables = [['a']]", "line 5: `unprotected_tables`"},
           {"session_sql = ['a', '']", "entry 2 of session_sql in resource 'a' is empty"},
           {R"(session_sql = [" \t\n"])", "entry 1 of session_sql in resource 'a' is empty"},
           {R"(session_sql = ["hunter2\u0000"])", "session_sql in resource 'a' holds a NUL"},
           {"unprotected_tables = ['']", "unprotected_tables in resource 'a' is empty"},
           {R"(unprotected_tables = ["a\u0000b"])", "unprotected_tables in resource 'a' holds"},
           {"[broker]\nurl = 'redis://r'\ntime_zone = 'UTC'", "line 7: unknown key 'time_zone'"},
       }) {
    expect_file_refused(lines, words);
  }
}

TEST_F(ResourceKeys, AreRefusedOnABrokerBuiltInCode) {
  for (const char* url : {"", "redis://r"}) {
    for (const auto& [key, broker] : std::vector<std::pair<std::string, ResourceConfig>>{
             {"time_zone", {.url = url, .time_zone = TimeZone::utc}},
             {"session_sql", {.url = url, .session_sql = {"SET a = 1"}}},
             {"unprotected_tables", {.url = url, .unprotected_tables = {"a"}}},
             {"lossless_failover", {.url = url, .lossless_failover = true}}}) {
      Config config = load("");
      config.broker = broker;
      expect_refusal([&] { validate(config); }, "the broker has " + key);
    }
  }
}

using ConfigNesting = ResourceKeys;

TEST_F(ConfigNesting, IsRefusedInEveryFormWhenTooDeep) {
  const std::string key = repeated("a.", 400'000) + "a";
  for (const std::string& lines : {
           key + " = 1",
           "[" + key + "]",
           "[[" + key + "]]",
           "x = {" + key + " = 1}",
           repeated("'a'.\"#\" . ", 80'000) + "a = 1",
           R"(x = {a = "\"", b = '\', c = """"a"""", d = '''a''''', e = "", )" + key + " = 1}",
           "x = " + repeated("{" + repeated("a.", 2000) + "a = ", 200) + "1" + repeated("}", 200),
       }) {
    expect_file_refused(lines, "line 5: the keys are nested too deeply");
  }
  expect_file_refused("x = " + repeated("[", 400'000), "nested value depth");
  expect_file_refused("x = " + repeated("{a=", 200'000), "nested value depth");
}

TEST_F(ConfigNesting, DoesNotCountTheDotsOfStringsAndComments) {
  const std::string dots = repeated(".", 3000);
  const std::vector<std::string> statements{"\"" + dots, dots + "\\", "\"" + dots, "'" + dots};
  EXPECT_EQ(resource("# it's " + dots + "\nsession_sql = [\"\\\"" + dots + "\", '" + dots +
                     "\\', \"\"\"\n\"" + dots + "\"\"\", ''''" + dots + "''']")
                .session_sql,
            statements);
}

}  // namespace
}  // namespace xatm::detail
