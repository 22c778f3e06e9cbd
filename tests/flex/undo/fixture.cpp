#include "flex/undo/fixture.hpp"

namespace xatm::test {

UndoTest::UndoTest() {
  rig.config().recovery_interval = 50ms;
  options.retry = {.attempts = 20, .first_pause = 5ms, .longest_pause = 50ms};
  reconfigure();
  undo->enrol(resource, "account");
}

void UndoTest::reconfigure() {
  undo.reset();
  rig.close_manager();
  restart();
}

void UndoTest::TearDown() {
  if (!drop_schema.empty()) {
    sql(drop_schema);
  }
}

void UndoTest::restart() {
  undo.reset();
  undo.emplace(rig.manager(), options);
}

void UndoTest::add_table(const std::string& name, const std::string& columns) {
  database().create_table(name + " (" + columns + ")");
  undo->enrol(resource, name);
}

std::string UndoTest::add_schema() {
  const std::string& owner = database().name();
  std::string name = owner + "_other";
  drop_schema = on_mysql() ? "SET foreign_key_checks = 0; DROP SCHEMA IF EXISTS " + name +
                                 "; SET foreign_key_checks = 1"
                           : "DROP SCHEMA IF EXISTS " + name + " CASCADE";
  sql(drop_schema + "; CREATE SCHEMA " + name +
      (on_mysql() ? "; GRANT ALL ON " + name + ".* TO " : " AUTHORIZATION ") + owner);
  return name;
}

void UndoTest::add_trigger(const std::string& name, const std::string& when,
                           const std::string& table, const std::string& body) {
  const std::string head = " " + when + " ON " + table + " FOR EACH ROW ";
  if (on_mysql()) {
    sql("CREATE TRIGGER " + table.substr(0, table.find('.') + 1) + name + head + body);
    return;
  }
  sql("CREATE FUNCTION " + name + "() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN " + body +
      "; RETURN COALESCE(NEW, OLD); END$$; CREATE TRIGGER " + name + head + "EXECUTE FUNCTION " +
      name + "()");
}

void UndoTest::add_stamp(const std::string& name, const std::string& event,
                         const std::string& table, const std::string& assignment) {
  add_trigger(name, "BEFORE " + event, table, either("SET NEW.", "NEW.") + assignment);
}

void UndoTest::branches(const flex::UndoRun& run, const Strings& statements) {
  for (const std::string& statement : statements) {
    run.branch(resource, [&](Branch& branch) { branch.script(statement); });
  }
}

flex::Outcome UndoTest::commit(const Strings& statements) {
  return undo->run([&](flex::UndoRun& run) { branches(run, statements); });
}

flex::Outcome UndoTest::abort(const Strings& statements, const std::function<void()>& meanwhile) {
  return undo->run([&](flex::UndoRun& run) {
    branches(run, statements);
    if (meanwhile) {
      meanwhile();
    }
    throw std::runtime_error{"changed my mind"};
  });
}

void UndoTest::expect_undone(const std::string& query, const Strings& statements) {
  SCOPED_TRACE(statements.front());
  const Rows before = sql(query);
  const auto expect_changed = [&] { EXPECT_NE(sql(query), before); };
  EXPECT_TRUE(aborted(abort(statements, expect_changed)));
  EXPECT_EQ(sql(query), before);
  EXPECT_EQ(leftovers(), 0);
}

void UndoTest::expect_refused(const std::string& query, const std::string& statement,
                              std::string_view why) {
  SCOPED_TRACE(statement);
  const Rows before = sql(query);
  const flex::Outcome outcome = commit({statement});
  EXPECT_EQ(outcome.state, State::undone);
  EXPECT_TRUE(contains(outcome.reason, why));
  EXPECT_EQ(sql(query), before);
  EXPECT_EQ(leftovers(), 0);
}

std::int64_t UndoTest::leftovers() {
  return database().sql().number(
      "SELECT (SELECT COUNT(*) FROM xatm_undo_image) + (SELECT COUNT(*) FROM xatm_undo_lock)");
}

void UndoTest::rule(const std::string& ruling, const std::string& id) {
  EXPECT_TRUE(exited(
      rig.xatm(ruling == "dismiss" ? Arguments{ruling, id, "--yes"} : Arguments{ruling, id}), 0));
}

testing::AssertionResult aborted(const flex::Outcome& outcome) {
  return testing::AssertionResult{outcome.state == State::undone &&
                                  outcome.reason == "changed my mind"}
         << "state " << static_cast<int>(outcome.state) << ": " << outcome.reason;
}

INSTANTIATE_TEST_SUITE_P(undo, UndoTest, both_servers, server_name);

}  // namespace xatm::test
