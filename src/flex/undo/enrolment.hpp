#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "flex/undo/syntax.hpp"

namespace xatm::detail::undo {

/// Which of one database's tables are enrolled, and whether their triggers still fit them.
/// Thread-safe. Faults in a table are thrown as Errc::unsuitable_table.
class Enrolment {
 public:
  /// What takes long to ask the catalog is believed for `freshness`.
  Enrolment(const Syntax& syntax, const ResourceConfig& config, Millis freshness)
      : syntax_{syntax}, config_{config}, freshness_{freshness} {}

  /// Both may be repeated, and run by many at once. `connection` is to be closed next.
  void enrol(SqlConnection& connection, const std::string& table);
  void withdraw(SqlConnection& connection, const std::string& table);

  enum class Look : bool { glance, thorough };

  /// The shape of an enrolled table that has not changed since. A change to its columns or triggers
  /// is seen at once, and none can follow while the transaction holds a row of the table. On MySQL
  /// it takes a thorough look to be sure of the foreign keys that refer to it.
  [[nodiscard]] std::shared_ptr<const Shape> require(SqlConnection& connection,
                                                     const std::string& table,
                                                     Look look = Look::glance);

  /// Refuses unless each of `written` is enrolled, xatm's own, temporary, or listed in
  /// `unprotected_tables`.
  void require_all(SqlConnection& connection, const std::vector<TableName>& written);

  /// A table as it is now, enrolled or not. A name with a dot is first tried as a bare one.
  [[nodiscard]] std::optional<Shape> find(SqlConnection& connection,
                                          const std::string& table) const;

  /// What is wrong with the first enrolled table that has changed, if any has.
  [[nodiscard]] std::optional<Error> find_changed(SqlConnection& connection) const;

 private:
  struct Checked {
    std::shared_ptr<const Shape> shape;
    Deadline until;
  };

  [[nodiscard]] Shape describe(SqlConnection& connection, const std::string& table) const;
  [[nodiscard]] std::vector<Trigger> missing_triggers(const Shape& shape) const;
  [[nodiscard]] std::shared_ptr<const Shape> recall(SqlConnection& connection,
                                                    const std::string& key);
  std::shared_ptr<const Shape> admit(SqlConnection& connection, const std::string& key,
                                     const Shape& shape);
  void exclude_others(SqlConnection& connection) const;
  void drop_triggers(SqlConnection& connection, const Shape& shape,
                     const std::vector<Trigger>& but) const;
  void install(SqlConnection& connection, const std::string& table) const;
  void forget();

  const Syntax& syntax_;
  const ResourceConfig& config_;
  const Millis freshness_;
  std::mutex mutex_;
  std::map<std::string, Checked> checked_;
};

/// The error for a table whose images were not taken under its present shape.
[[nodiscard]] Error changed_table(const SqlConnection& connection, const std::string& table);

}  // namespace xatm::detail::undo
