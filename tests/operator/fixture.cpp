#include "operator/fixture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fstream>
#include <sstream>

namespace xatm::test {
namespace {

std::string text_of(const boost::json::value& value) {
  return value.is_string() ? std::string{value.get_string()} : boost::json::serialize(value);
}

}  // namespace

std::string Json::operator[](const std::string& pointer) const {
  return text_of(boost::json::parse(text_).at_pointer(pointer));
}

Strings Json::each(const std::string& pointer, const std::string& field) const {
  const boost::json::value document = boost::json::parse(text_);
  Strings fields;
  for (const boost::json::value& element : document.at_pointer(pointer).as_array()) {
    fields.push_back(text_of(element.at(field)));
  }
  return fields;
}

std::string read_bytes(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream{file, std::ios::binary}.rdbuf();
  return bytes.str();
}

void overwrite(const std::filesystem::path& file, std::string_view bytes) {
  std::fstream{file, std::ios::binary | std::ios::in | std::ios::out} << bytes;
  std::filesystem::resize_file(file, bytes.size());
}

testing::AssertionResult printed(const Finished& finished, int status, const Strings& parts) {
  for (const std::string& part : parts) {
    if (auto result = exited(finished, status, part); !result) {
      return result;
    }
  }
  return exited(finished, status);
}

Strings OperatorTest::crash_at(Stage stage, const std::vector<int>& numbers) {
  Strings ids = leave_in_doubt(stage, numbers);
  await_no_sessions();
  return ids;
}

void OperatorTest::await_no_sessions() {
  EXPECT_TRUE(
      eventually([&] { return orders().sessions().empty() && ledger().sessions().empty(); }));
}

Trap& OperatorTest::refuse_commits(Database& database) {
  return database.proxy().on_every(messages_to(database.server()).commit, Effect::refuse);
}

std::function<void()> OperatorTest::mislay_log() {
  const auto home = log_file(*this);
  const auto away = directory() / "mislaid.mdb";
  std::filesystem::rename(home, away);
  return [home, away] { std::filesystem::rename(away, home); };
}

Json OperatorTest::status(int expected_exit) {
  const Finished finished = xatm({"status", "--json"});
  EXPECT_TRUE(exited(finished, expected_exit));
  return Json{finished.out};
}

Json OperatorTest::audit() {
  const Finished finished = xatm({"audit", "--json"});
  EXPECT_TRUE(exited(finished, 0));
  return Json{finished.out};
}

Strings OperatorTest::databases() {
  Strings contents = prepared();
  for (Database* database : {&orders(), &ledger()}) {
    for (const std::string& table : database->sql().column(fmt::format(
             "SELECT table_name FROM information_schema.tables WHERE table_schema IN ('public', "
             "'{}') ORDER BY 1",
             database->name()))) {
      contents.push_back(fmt::format(
          "{}: {}", table, database->sql().run("SELECT * FROM " + table + " ORDER BY 1")));
    }
  }
  return contents;
}

void OperatorTest::expect_recovery_commits() {
  EXPECT_TRUE(exited(xatm({"recover"}), 0, "nothing is left"));
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_EQ(prepared(), Strings{});
  EXPECT_TRUE(exited(xatm({"status"}), 0, "clean"));
}

}  // namespace xatm::test
