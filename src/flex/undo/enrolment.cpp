#include "flex/undo/enrolment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace xatm::detail::undo {
namespace {

constexpr std::size_t longest_table_name = 255;

Error table_error(const SqlConnection& connection, const std::string& table, Objection objection) {
  return {Errc::unsuitable_table,
          fmt::format("the table '{}' on resource '{}' {}", printable(table), connection.resource(),
                      objection.fault),
          std::move(objection.remedy)};
}

void validate_table_name(const std::string& table) {
  if (table.empty() || table.size() > longest_table_name || table.find('\0') != std::string::npos ||
      table.starts_with("xatm_") || table.find(".xatm_") != std::string::npos) {
    throw Error{Errc::usage,
                fmt::format("'{}' cannot be the name of an enrolled table",
                            printable(table.substr(0, longest_table_name))),
                "name one of the job's own tables, as table or schema.table, without quotes"};
  }
}

/// MySQL refuses in this way while it keeps a binary log, whatever the grants on the table.
bool needs_administrator(const Error& error) {
  return error.code() == Errc::access_denied || error.server_code() == "1419";
}

}  // namespace

Error changed_table(const SqlConnection& connection, const std::string& table) {
  return table_error(connection, table,
                     {"is not enrolled in the undo log as it now stands: it never was, or its "
                      "name, columns, triggers or cascading foreign keys have changed since",
                      "enrol it; enrol it again after each change"});
}

std::optional<Shape> Enrolment::find(SqlConnection& connection, const std::string& table) const {
  auto shape = syntax_.describe(connection, {"", table});
  const std::size_t dot = table.find('.');
  if (shape || dot == std::string::npos || dot == 0 || dot + 1 == table.size()) {
    return shape;
  }
  return syntax_.describe(connection, {table.substr(0, dot), table.substr(dot + 1)});
}

Shape Enrolment::describe(SqlConnection& connection, const std::string& table) const {
  validate_table_name(table);
  auto shape = find(connection, table);
  if (!shape) {
    throw table_error(connection, table,
                      {"does not exist",
                       "give it as table or schema.table, in the case that the catalog shows, "
                       "and enrol a renamed table again"});
  }
  if (const auto& objection = shape->objection ? shape->objection : shape->objection_to_new_work) {
    throw table_error(connection, table, *objection);
  }
  return std::move(*shape);
}

std::vector<Trigger> Enrolment::missing_triggers(const Shape& shape) const {
  std::vector<Trigger> missing = syntax_.triggers(shape);
  std::erase_if(missing, [&](const Trigger& trigger) {
    return std::ranges::count(shape.triggers, trigger.name) != 0;
  });
  return missing;
}

void Enrolment::exclude_others(SqlConnection& connection) const {
  if (connection.ask(std::string{syntax_.lock_enrolment()})[0][0].as<std::optional<int>>() != 1) {
    throw Error{Errc::lock_timeout,
                fmt::format("another session is still enrolling a table on resource '{}'",
                            connection.resource()),
                "try again"};
  }
}

void Enrolment::drop_triggers(SqlConnection& connection, const Shape& shape,
                              const std::vector<Trigger>& but) const {
  for (const auto* names : {&shape.triggers, &shape.idle_triggers}) {
    for (const std::string& name : *names) {
      if (std::ranges::count(but, name, &Trigger::name) == 0) {
        connection.ask(syntax_.drop_trigger(shape, name));
      }
    }
  }
}

void Enrolment::install(SqlConnection& connection, const std::string& table) const {
  // A crash between these statements leaves triggers that require() refuses. The new ones come
  // before the old ones go, so that no write in between is without an image.
  exclude_others(connection);
  connection.ask("START TRANSACTION");
  const Shape shape = describe(connection, table);
  connection.ask("ROLLBACK");
  for (const Trigger& trigger : missing_triggers(shape)) {
    connection.ask(trigger.create);
  }
  drop_triggers(connection, shape, syntax_.triggers(shape));
  const std::string name = syntax_.literal(shape.table.label());
  if (connection.ask("SELECT 1 FROM xatm_undo_table WHERE table_name = " + name).empty()) {
    connection.ask(fmt::format("INSERT INTO xatm_undo_table VALUES ({})", name));
  }
}

void Enrolment::enrol(SqlConnection& connection, const std::string& table) {
  try {
    install(connection, table);
  } catch (const Error& error) {
    if (!needs_administrator(error)) {
      throw;
    }
    throw Error{Errc::access_denied, error.cause(),
                "enrol the table once from an account that may create triggers on it; with a "
                "binary log, MySQL also wants log_bin_trust_function_creators = ON",
                error.server_code()};
  }
  forget();
}

void Enrolment::withdraw(SqlConnection& connection, const std::string& table) {
  validate_table_name(table);
  exclude_others(connection);
  connection.ask("START TRANSACTION");
  const auto shape = find(connection, table);
  connection.ask("ROLLBACK");
  const std::string is_it = "table_name = " + syntax_.literal(shape ? shape->table.label() : table);
  if (!connection.ask(fmt::format("SELECT 1 FROM xatm_undo_image WHERE {} LIMIT 1", is_it))
           .empty()) {
    throw Error{Errc::usage,
                fmt::format("unfinished runs hold rows of the table '{}' on resource '{}'",
                            printable(table), connection.resource()),
                "let them end first; `xatm status` shows any that are parked"};
  }
  connection.ask("DELETE FROM xatm_undo_table WHERE " + is_it);
  if (shape) {
    drop_triggers(connection, *shape, {});
  }
  forget();
}

void Enrolment::forget() {
  const std::lock_guard lock{mutex_};
  checked_.clear();
}

std::shared_ptr<const Shape> Enrolment::recall(SqlConnection& connection, const std::string& key) {
  Checked checked;
  {
    const std::lock_guard lock{mutex_};
    if (const auto found = checked_.find(key); found != checked_.end()) {
      checked = found->second;
    }
  }
  const bool holds = checked.shape && Clock::now() < checked.until &&
                     syntax_.glance(connection, checked.shape->table) == checked.shape->glance;
  return holds ? checked.shape : nullptr;
}

std::shared_ptr<const Shape> Enrolment::admit(SqlConnection& connection, const std::string& key,
                                              const Shape& shape) {
  if (const auto& objection = shape.objection ? shape.objection : shape.objection_to_new_work) {
    throw table_error(connection, shape.table.label(), *objection);
  }
  if (!missing_triggers(shape).empty()) {
    throw changed_table(connection, shape.table.label());
  }
  Checked checked{std::make_shared<const Shape>(shape), Clock::now() + freshness_};
  const std::lock_guard lock{mutex_};
  return (checked_[key] = std::move(checked)).shape;
}

std::shared_ptr<const Shape> Enrolment::require(SqlConnection& connection, const std::string& table,
                                                Look look) {
  auto known = look == Look::glance ? recall(connection, table) : nullptr;
  return known ? known : admit(connection, table, describe(connection, table));
}

void Enrolment::require_all(SqlConnection& connection, const std::vector<TableName>& written) {
  for (const TableName& table : written) {
    const std::string key = table.schema + '\0' + table.name;
    if (table.name.starts_with("xatm_") || is_listed(config_, table.schema, table.name) ||
        recall(connection, key)) {
      continue;
    }
    if (const auto shape = syntax_.describe(connection, table)) {
      admit(connection, key, *shape);
    }
  }
}

std::optional<Error> Enrolment::find_changed(SqlConnection& connection) const {
  for (const Row& row : connection.ask("SELECT table_name FROM xatm_undo_table")) {
    const auto table = row[0].as<std::string>();
    if (const auto shape = find(connection, table); shape && !missing_triggers(*shape).empty()) {
      return changed_table(connection, table);
    }
  }
  return std::nullopt;
}

}  // namespace xatm::detail::undo
