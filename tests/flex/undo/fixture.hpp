#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>
#include <xatm/flex/undo.hpp>

#include "servers/fixture.hpp"

namespace xatm::test {

using State = flex::Outcome::State;
using Rows = std::vector<Strings>;

/// A job with an undo log, and `account` enrolled on the server under test.
class UndoTest : public testing::TestWithParam<Server> {
 protected:
  UndoTest();
  void TearDown() override;
  /// Starts the undo log again, with `options` as they are now.
  void restart();
  /// Starts the Manager again too, with the rig's configuration as it is now.
  void reconfigure();

  [[nodiscard]] bool on_mysql() const { return GetParam() == Server::mysql; }
  /// Picks the spelling for the server under test.
  [[nodiscard]] std::string either(const char* mysql, const char* postgres) const {
    return on_mysql() ? mysql : postgres;
  }
  [[nodiscard]] Database& database() { return rig.database(GetParam()); }
  /// Runs SQL from outside.
  Rows sql(const std::string& text) { return database().sql().run(text); }
  [[nodiscard]] std::int64_t cents(int account) { return database().cents(account); }
  /// Creates and enrols a table.
  void add_table(const std::string& name, const std::string& columns);
  /// Makes an empty schema beside the URL's, and returns its name.
  std::string add_schema();
  /// `when` reads as "BEFORE UPDATE", and `body` is one statement.
  void add_trigger(const std::string& name, const std::string& when, const std::string& table,
                   const std::string& body);
  /// Has a trigger give a column of the row a value.
  void add_stamp(const std::string& name, const std::string& event, const std::string& table,
                 const std::string& assignment);

  /// Runs each statement as a branch of `run`.
  void branches(const flex::UndoRun& run, const Strings& statements);
  [[nodiscard]] flex::Outcome commit(const Strings& statements);
  /// Runs each statement as a branch, then `meanwhile`, and then throws.
  [[nodiscard]] flex::Outcome abort(const Strings& statements,
                                    const std::function<void()>& meanwhile = {});
  /// Expects the statements to change what `query` gives, and a rollback to bring that back.
  void expect_undone(const std::string& query, const Strings& statements);
  /// Expects a run that means to commit to be refused for `why`, and `query` to give what it did.
  void expect_refused(const std::string& query, const std::string& statement, std::string_view why);

  /// How many images and locks there are.
  [[nodiscard]] std::int64_t leftovers();
  /// Has the operator give `ruling`, "retry" or "dismiss", on a parked run.
  void rule(const std::string& ruling, const std::string& id);
  [[nodiscard]] std::vector<Event> alerts() { return rig.events(Event::Kind::parked); }

  ManagedRig rig;
  const std::string resource = resource_on(GetParam());
  std::string drop_schema;
  flex::UndoOptions options;
  std::optional<flex::UndoLog> undo;
};

/// Whether a run was rolled back for the reason that UndoTest::abort() gives.
[[nodiscard]] testing::AssertionResult aborted(const flex::Outcome& outcome);

}  // namespace xatm::test
