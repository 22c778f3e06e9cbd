#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "flex/undo/enrolment.hpp"

namespace xatm::detail::undo {

/// The rows that a rollback had to leave as they are.
struct Conflicts {
  std::size_t count = 0;
  std::vector<std::string> first{};  ///< A few of them, for an operator.
};

struct Restored {
  std::size_t images = 0;
  Conflicts conflicts{};
};

/// Puts back what `owner`'s `branches` changed, the last change first, and deletes those images
/// and locks. A row in conflict is left alone, and keeps its own.
///
/// `connection` is in an unmarked READ COMMITTED transaction, and those branches can no longer
/// commit. It may run alongside itself.
[[nodiscard]] Restored restore(SqlConnection& connection, const Syntax& syntax,
                               Enrolment& enrolment, const std::string& owner,
                               std::span<const std::uint32_t> branches);

/// Undoes the branch that is still open on `connection`, to see whether that can be done, and then
/// goes back to where it was. After an exception the transaction must be rolled back.
[[nodiscard]] Conflicts rehearse_restore(SqlConnection& connection, const Syntax& syntax,
                                         Enrolment& enrolment, const Mark& mark);

}  // namespace xatm::detail::undo
