#pragma once

#include <optional>
#include <string>

#include "flex/undo/syntax.hpp"

namespace xatm::detail::undo {

/// Reads and writes single rows of one table as cells, under Syntax::begin_restoring().
class RowAccess {
 public:
  RowAccess(SqlConnection& connection, const Syntax& syntax, const Shape& shape)
      : connection_{connection}, syntax_{syntax}, shape_{shape} {}

  /// Locks the row that has the key of `row`. One too large for an image is given with no cells.
  [[nodiscard]] std::optional<Cells> read(const Cells& row) const;

  /// Turns the row `from` into `to`. Nothing stands for no row.
  void change(const std::optional<Cells>& from, const std::optional<Cells>& to) const;

  /// A foreign key through which that change would reach other rows, if there is one.
  [[nodiscard]] const Cascade* find_cascade(const Cells& from,
                                            const std::optional<Cells>& to) const;

 private:
  enum class Itself : bool { ignored, counts };

  [[nodiscard]] bool is_referred_to(const Cells& row, const Cascade& cascade, Itself itself) const;
  void insert(const Cells& row) const;
  void update(const Cells& from, const Cells& to) const;
  void erase(const Cells& row) const;
  [[nodiscard]] bool can_update(const Cells& from, const Cells& to) const;
  [[nodiscard]] std::string has_key(const Cells& row, Values& values) const;

  SqlConnection& connection_;
  const Syntax& syntax_;
  const Shape& shape_;
};

}  // namespace xatm::detail::undo
