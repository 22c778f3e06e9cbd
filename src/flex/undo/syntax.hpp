#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/interface.hpp"
#include "flex/undo/shape.hpp"
#include "resource/sql/connection.hpp"

namespace xatm::detail::undo {

/// Whose images and locks a local transaction writes.
struct Mark {
  std::string owner;
  std::uint32_t branch = 0;
};

/// What the triggers raise, as MySQL's error number and as PostgreSQL's SQLSTATE alike.
namespace raised {
inline constexpr std::string_view lock_held = "51001";
inline constexpr std::string_view row_too_large = "51002";
inline constexpr std::string_view unseen_cascade = "51003";
/// The message of lock_held goes on with the lock's id.
inline constexpr std::string_view lock_held_text = "a global transaction holds the row lock ";
}  // namespace raised

inline constexpr std::size_t lock_id_size = 64;

struct Trigger {
  std::string name;
  /// Replaces any trigger of that name, such as one that a renamed table took with it. It may
  /// change the connection's settings.
  std::string create;
};

/// A count of the session's writes, of a kind that only its Syntax knows.
using Tally = std::int64_t;

/// Everything in the undo log that differs between kinds of server. It holds no state.
///
/// A `row` below is how SQL names the row at hand: OLD, NEW or a quoted table.
class Syntax : public Interface {
 public:
  [[nodiscard]] virtual std::string quote(std::string_view name) const = 0;
  [[nodiscard]] std::string qualify(const TableName& table) const {
    return (table.schema.empty() ? "" : quote(table.schema) + '.') + quote(table.name);
  }
  [[nodiscard]] virtual std::string literal(std::string_view text) const = 0;

  /// The statements that make the undo log's own tables.
  [[nodiscard]] virtual std::vector<std::string> schema() const = 0;

  /// Nothing if there is no table of exactly that name. The shape's name has a schema only if it
  /// needs one. Call it inside a transaction.
  [[nodiscard]] virtual std::optional<Shape> describe(SqlConnection& connection,
                                                      const TableName& table) const = 0;
  /// Some text that is quick to get, and changes whenever the table's columns or triggers do.
  [[nodiscard]] virtual std::string glance(SqlConnection& connection,
                                           const TableName& table) const = 0;

  /// Gives 1 once no other session is enrolling, and keeps it so until the connection is closed.
  [[nodiscard]] virtual std::string_view lock_enrolment() const = 0;
  /// The triggers that an enrolled table has.
  [[nodiscard]] virtual std::vector<Trigger> triggers(const Shape& shape) const = 0;
  [[nodiscard]] virtual std::string drop_trigger(const Shape& shape,
                                                 const std::string& name) const = 0;

  /// Wakes the triggers until unmark(), or until the transaction is rolled back.
  virtual Tally mark(SqlConnection& connection, const Mark& mark) const = 0;
  /// @throws Error  if the job's SQL has put the triggers to sleep.
  virtual Tally unmark(SqlConnection& connection) const = 0;
  /// Runs whatever triggers and checks are waiting for the commit.
  virtual void settle(SqlConnection& connection) const = 0;
  /// Begins the time that tables_written() covers, if that is not the whole transaction.
  virtual void watch(SqlConnection& connection) const = 0;
  /// The tables that may have been written without images. The tally has risen by `rise`, and the
  /// images stand for `row_writes`, if that is known.
  /// @throws Error  Errc::unsuitable_table for a write that no table's name accounts for.
  [[nodiscard]] virtual std::vector<TableName> tables_written(
      SqlConnection& connection, Tally rise, std::optional<Tally> row_writes) const = 0;
  /// Gives the owner and the branch, or no row.
  [[nodiscard]] virtual std::string_view read_mark() const = 0;

  [[nodiscard]] virtual std::string image_of(const Shape& shape, std::string_view row) const = 0;
  /// One cell of an image, by its place from 0.
  [[nodiscard]] virtual std::string cell_of(std::string_view image, std::size_t index) const = 0;
  /// The same for all keys that the server holds equal, whatever their case or padding.
  [[nodiscard]] virtual std::string lock_of(const Shape& shape, std::string_view row) const = 0;
  /// Inserts those of `rows` whose lock is free, then gives the id and owner of each of `ids`.
  [[nodiscard]] virtual std::string take_locks(std::string_view rows,
                                               std::string_view ids) const = 0;
  /// Each wants a WHERE clause that names the owner.
  [[nodiscard]] virtual std::string_view delete_images() const = 0;
  [[nodiscard]] virtual std::string_view delete_locks() const = 0;

  /// Makes the settings under which image_of() and input() are exact.
  virtual void begin_restoring(SqlConnection& connection) const = 0;
  /// Has the table's next INSERT or UPDATE store `row`, whatever the user's triggers make of it.
  /// Nothing ends that.
  virtual void pin(SqlConnection& connection, const Shape& shape,
                   const std::optional<Cells>& row) const = 0;
  /// A SELECT, INSERT, UPDATE or DELETE, with any settings that can only go with one statement.
  [[nodiscard]] virtual std::string restoring(std::string_view verb,
                                              std::string_view rest) const = 0;
  /// Adds a cell to `values`, and returns the expression that stands for it.
  [[nodiscard]] virtual std::string input(const Column& column,
                                          const std::optional<std::string>& cell,
                                          Values& values) const = 0;
  /// What lets an INSERT set an identity column.
  [[nodiscard]] virtual std::string_view overriding_identity() const = 0;
};

[[nodiscard]] inline Error triggers_put_to_sleep(const SqlConnection& connection,
                                                 std::string remedy) {
  return {Errc::usage,
          "a branch on resource '" + connection.resource() + "' turned off the undo log's triggers",
          std::move(remedy)};
}

[[nodiscard]] const Syntax& mysql_syntax();
[[nodiscard]] const Syntax& postgres_syntax();

}  // namespace xatm::detail::undo
