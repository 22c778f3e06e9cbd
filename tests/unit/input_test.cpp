#include <gtest/gtest.h>

#include <xatm/xatm.hpp>

#include "base/text.hpp"
#include "helpers.hpp"
#include "job/job.hpp"
#include "resource/sql/mysql/address.hpp"

namespace xatm::detail {
namespace {

using namespace std::chrono_literals;
using test::code_of;
using test::thrown_by;

const std::string head = "name = \"settle\"\nlog = \"log\"\n";
const std::string tail = "[resources.orders]\nurl = \"mysql://app@127.0.0.1/shop\"\n";

TEST(ConfigFile, ReadsTheSameWithABomCrlfBlankLinesAndAccents) {
  const test::Scratch scratch;
  const Config config = Config::load(scratch.write(
      "xatm.toml",
      "\xEF\xBB\xBF# r\u00e8glement\r\n\r\nname = \"settle\"\r\nlog = \"donn\u00e9es\"\r\n"
      "lock_timeout = \"1.5s\"\r\npool_size = 3\r\n[resources.\"caf\u00e9\"]\r\n"
      "url = \"mysql://app@127.0.0.1/shop\"\r\npassword_file = \"secret\""));
  EXPECT_EQ(config.name, "settle");
  EXPECT_EQ(config.log, scratch.path() / "donn\u00e9es");
  EXPECT_EQ(config.lock_timeout, 1500ms);
  EXPECT_EQ(config.pool_size, 3U);
  EXPECT_EQ(config.resources.at("caf\u00e9").password_file, scratch.path() / "secret");
}

TEST(ConfigFile, EachMistakeIsNamedAndNoSecretIsShown) {
  const test::Scratch scratch;
  const auto with_url = [](const std::string& url) {
    return head + "[resources.a]\nurl = \"" + url + "\"\n";
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {head + "pool_sise = 3\n" + tail, "line 3: unknown key 'pool_sise'"},
      {head + tail + "password = \"hunter2\"\n", "line 5: unknown key 'password'"},
      {head + tail + "pool_size = 3\n", "line 5: unknown key 'pool_size'"},
      {head + "pool_size = \"3\"\n" + tail, "line 3: `pool_size`"},
      {head + "pool_size = -1\n" + tail, "above 0"},
      {head + "pool_size = 5000\n" + tail, "between 1 and 1000"},
      {head + "lock_timeout = 5\n" + tail, "such as \"5s\""},
      {head + "lock_timeout = \"0s\"\n" + tail, "between 1ms and 1d"},
      {head + "[resources]\norders = \"mysql://app:hunter2@h/d\"\n", "[resources.NAME]"},
      {head + "[resources.a]\nurl = mysql://app:hunter2@h/d\n", "line 4"},
      {head + "[resources.a]\n", "has no url"},
      {head + tail + "password_env = \"XATM_NOT_SET\"\n", "$XATM_NOT_SET"},
      {head, "0 resources"},
      {"log = \"log\"\n" + tail, "no name"},
      {"name = \"settle\"\n" + tail, "no log"},
      {"name = \"" + std::string(33, 'n') + "\"\nlog = \"log\"\n" + tail, "1 to 32"},
      {"name = \"it's\"\nlog = \"log\"\n" + tail, "cannot be a job's name"},
      {head + "# caf\xe9\n" + tail, "line 3: the file is not UTF-8"},
      {std::string{"\xff\xfen\0a\0", 6}, "not UTF-8"},
      {head + std::string(2U << 20U, '\n') + tail, "larger than"},
      {with_url("oracle://app:hunter2@h/d"), "scheme"},
      {with_url("mysql://app:hunter2@h"), "no database"},
      {with_url("mysql://app:hunter2@h:99999/d"), "malformed"},
      {with_url("mysql://app:1/hunter2@h/d"), "malformed"},
      {with_url("mysql://app:x@hunter2@h/d"), "malformed"},
      {with_url("mysql://app@h/d?hunter2=1"), "unknown parameter"},
      {with_url("mysql://app@h/d?ssl_mode=on"), "ssl_mode"},
      {with_url("postgresql://app:x@hunter2@h/d"), "malformed"},
      {with_url("postgresql://app:1/hunter2@h/d"), "malformed"},
      {with_url("postgresql://app:hunter2%zz@h/d"), "malformed"},
  };
  for (const auto& row : cases) {
    const auto error =
        thrown_by([&] { const Job job{Config::load(scratch.write("xatm.toml", row.first))}; });
    ASSERT_TRUE(error) << row.second;
    const std::string message = error->what();
    EXPECT_NE(message.find(row.second), std::string::npos) << message;
    EXPECT_EQ(message.find("hunter2"), std::string::npos) << message;
  }
  EXPECT_EQ(code_of([&] { return Config::load(scratch.path()); }), Errc::config);
  EXPECT_EQ(code_of([&] { return Config::load(scratch.path() / "absent"); }), Errc::config);
}

TEST(MysqlUrl, IsDecoded) {
  const auto address =
      mysql::parse_address("mariadb://zo\u00eb:p%40ss w@[::1]:3307/caf%C3%A9?ssl_ca=/a+b%20c", "r");
  EXPECT_EQ(address.user, "zo\u00eb");
  EXPECT_EQ(address.password, "p@ss w");
  EXPECT_EQ(address.host, "::1");
  EXPECT_EQ(address.port, 3307U);
  EXPECT_EQ(address.database, "caf\u00e9");
  EXPECT_EQ(address.ssl_ca, "/a+b c");
  EXPECT_EQ(address.tls, mysql::Tls::verify_identity);
}

TEST(MysqlUrl, AsksForVerificationOnlyOfAnotherHost) {
  const auto tls_for = [](const std::string& rest) {
    return mysql::parse_address("mysql://app@" + rest, "r").tls;
  };
  for (const std::string host : {"localhost", "LocalHost", "127.0.0.1", "127.9.8.7", "127.1",
                                 "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]"}) {
    EXPECT_EQ(tls_for(host + "/d"), mysql::Tls::preferred) << host;
  }
  for (const std::string host :
       {"db.test", "localhost.test", "192.0.2.127", "[2001:db8::1]", "[::ffff:192.0.2.1]"}) {
    EXPECT_EQ(tls_for(host + "/d"), mysql::Tls::verify_by_default) << host;
  }
  EXPECT_EQ(tls_for("db.test/d?socket=/s"), mysql::Tls::disabled);
  EXPECT_EQ(tls_for("db.test/d?ssl_mode=preferred"), mysql::Tls::preferred);
}

TEST(Values, ConvertOnlyWhenNothingIsLost) {
  EXPECT_EQ(Value{Decimal{"200.00"}}.as<int>(), 200);
  EXPECT_EQ(Value{UINT64_MAX}.as<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(Value{INT64_MIN}.as<Decimal>(), Decimal{"-9223372036854775808"});
  EXPECT_EQ(Value{0.1}.as<std::string>(), "0.1");
  EXPECT_EQ(Value{1e18}.as<std::int64_t>(), 1'000'000'000'000'000'000);
  EXPECT_EQ(Value{}.as<std::optional<int>>(), std::nullopt);
  EXPECT_TRUE(Value{1}.as<bool>());

  EXPECT_EQ(code_of([] { return Value{Decimal{"200.01"}}.as<int>(); }), Errc::conversion);
  EXPECT_EQ(code_of([] { return Value{UINT64_MAX}.as<std::int64_t>(); }), Errc::conversion);
  EXPECT_EQ(code_of([] { return Value{-1}.as<unsigned>(); }), Errc::conversion);
  EXPECT_EQ(code_of([] { return Value{300}.as<std::uint8_t>(); }), Errc::conversion);
  EXPECT_EQ(code_of([] { return Value{INT64_MAX}.as<double>(); }), Errc::conversion);
  EXPECT_EQ(code_of([] { return Value{1.5}.as<int>(); }), Errc::conversion);
  EXPECT_EQ(code_of([] { return Value{2}.as<bool>(); }), Errc::conversion);
  EXPECT_EQ(code_of([] { return Value{}.as<std::string>(); }), Errc::conversion);
  EXPECT_EQ(code_of([] { return Decimal{"1; DROP"}; }), Errc::conversion);
}

TEST(Timestamps, AreReadWithAnyOffset) {
  const Timestamp noon = std::chrono::sys_days{2026y / 12 / 25} + 12h + 500ms;
  EXPECT_EQ(parse_timestamp(format_timestamp(noon)), noon);
  EXPECT_EQ(parse_timestamp("2026-12-25 17:30:00.5+05:30"), noon);
  EXPECT_EQ(parse_timestamp("2026-12-25 11:50:39.5-00:09:21"), noon);
  EXPECT_EQ(parse_timestamp("2026-02-30"), std::nullopt);
  EXPECT_EQ(parse_timestamp("0044-03-15 00:00:00 BC"), std::nullopt);
}

TEST(Printable, KeepsLettersAndDefusesTheRest) {
  EXPECT_EQ(printable("caf\u00e9 \U0001F600"), "caf\u00e9 \U0001F600");
  EXPECT_EQ(printable("a\n\x1b[2J\xff\xc2\x9b"), R"(a\x0a\x1b[2J\xff\xc2\x9b)");
}

}  // namespace
}  // namespace xatm::detail
