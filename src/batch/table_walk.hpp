#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <xatm/batch.hpp>

#include "resource/sql/connection.hpp"
#include "resource/sql/table.hpp"

namespace xatm::detail {

/// The keys above one and up to another. An empty end is open.
struct KeyRange {
  Values after;
  Values last;
};

/// The statements that walk a table by its key. Only the server ever compares keys, since only it
/// knows their collation.
class TableWalk {
 public:
  /// `input` must outlive it.
  TableWalk(SqlConnection& connection, const TableInput& input);

  /// All that decides which rows a range of keys holds.
  [[nodiscard]] Values identity() const;

  /// Of the rows that meet the condition, in order, without locks.
  void for_each_key(SqlConnection& connection, const KeyRange& range,
                    const std::function<void(const Values&)>& take) const;

  struct Rows {
    std::vector<Values> keys;
    std::vector<Values> items;
  };
  enum class Locks : bool { none, for_update };
  /// It finds the keys first and locks just those, so that no neighbour or gap is locked.
  [[nodiscard]] Rows read(SqlConnection& connection, const KeyRange& range, Locks locks) const;

  /// A row whose key moved ahead would be met again.
  /// @throws Error  Errc::usage if the statement updates the key.
  void require_key_kept(const Statement& statement) const;

  /// Deletes exactly these rows.
  void remove(SqlConnection& connection, std::span<const Values> keys) const;

 private:
  struct Query;

  [[nodiscard]] Query select(const std::vector<std::string>& expressions) const;
  void add_comparison(Query& query, std::size_t part, std::string_view relation,
                      const Value& value) const;
  void add_bound(Query& query, const Values& key, std::string_view relation) const;
  void add_keys(Query& query, std::span<const Values> keys, std::string_view alias = "") const;
  void for_each_window(std::span<const Values> keys,
                       const std::function<void(std::span<const Values>)>& take) const;
  void require_findable(SqlConnection& connection, std::span<const Values> keys) const;
  void require_no_cascade(SqlConnection& connection, std::span<const Values> keys) const;

  const TableInput& input_;
  TableShape table_;
  std::string index_hint_;
  std::vector<Column> key_columns_;
  std::vector<std::string> key_;  ///< As SQL, like the next two.
  std::vector<std::string> key_values_;
  std::vector<std::string> item_and_key_;
  std::vector<Cascade> cascades_;
};

}  // namespace xatm::detail
