#pragma once

#include <fmt/format.h>

#include <array>

#include "servers/fixture.hpp"
#include "support/changed_setting.hpp"

namespace xatm::test {

/// How a statement's values reach the server.
enum class Path : std::uint8_t { first_in_branch, later_in_branch, query, many, large };
inline constexpr std::array every_path{Path::first_in_branch, Path::later_in_branch, Path::query,
                                       Path::many, Path::large};

/// Sends a statement by one path, and returns the rows of a query.
inline Result send_by(Path path, const Branch& branch, const std::string& sql,
                      const Values& values) {
  if (path == Path::later_in_branch) {
    branch.exec("SELECT 1");
  }
  if (path == Path::many) {
    branch.exec_many(sql, std::array{values});
    return {};
  }
  if (path == Path::query || path == Path::large) {
    // Past the size at which MySQL is sent values as text.
    return branch.query(path == Path::large ? sql + std::string(200'000, ' ') : sql, values);
  }
  branch.exec(sql, values);
  return {};
}

/// A job whose transactions all meet the same pooled connections.
class SqlTest : public ManagerTest {
 protected:
  SqlTest() { config().pool_size = 1; }

  ResourceConfig& settings(Server server) { return config().resources.at(resource_on(server)); }

  void commit_on(Server server, const std::function<void(const Branch&)>& work) {
    manager().run([&](Transaction& tx) { work(tx.on(resource_on(server))); });
  }
  void commit_on(Server server, const std::string& script) {
    commit_on(server, [&](const Branch& branch) { branch.script(script); });
  }

  /// The first value of a query, in a transaction of its own.
  Value value_on(Server server, const std::string& sql, const Values& values = {}) {
    return manager().begin().on(resource_on(server)).query(sql, values)[0][0];
  }
  std::string text_on(Server server, const std::string& sql) {
    return value_on(server, sql).as<std::optional<std::string>>().value_or("NULL");
  }

  std::string add_schema(Server server, const std::string& suffix) {
    return database(server).add_schema(suffix);
  }

  /// Expects a refusal that leaves nothing of transfer 1, and nothing for a person to do.
  RolledBack expect_refused(const std::function<void(Transaction&)>& work) {
    auto error = error_from<RolledBack>([&] {
      manager().run([&](Transaction& tx) {
        transfer(tx, 1);
        work(tx);
      });
    });
    EXPECT_EQ(fate(1), Fate::absent);
    EXPECT_TRUE(events(Event::Kind::needs_person).empty());
    return error;
  }
};

using SqlServerTest = OnEachServer<SqlTest>;

}  // namespace xatm::test
