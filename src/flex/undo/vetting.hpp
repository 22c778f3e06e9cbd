#pragma once

#include "flex/undo/enrolment.hpp"

namespace xatm::detail::undo {

/// Looks over what a transaction has written, between Syntax::unmark() and its commit. It holds
/// those tables, so what is found here still holds at the commit.
/// Each refusal is an Error with Errc::unsuitable_table.
class Vetting {
 public:
  /// Refuses images that were taken by triggers which no longer fit their table.
  Vetting(SqlConnection& connection, const Syntax& syntax, Enrolment& enrolment, Mark mark);

  /// Refuses unless all that the transaction wrote can be undone. `rise` is that of the tally.
  void require_undoable(Tally rise);

 private:
  [[nodiscard]] bool changes_referable_columns(const Shape& shape) const;
  void rehearse();

  SqlConnection& connection_;
  const Syntax& syntax_;
  Enrolment& enrolment_;
  const Mark mark_;
  const std::string in_branch_;
  Tally row_writes_ = 0;
  bool needs_rehearsal_ = false;
};

}  // namespace xatm::detail::undo
