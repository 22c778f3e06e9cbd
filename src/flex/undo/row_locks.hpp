#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "flex/undo/syntax.hpp"

namespace xatm::detail::undo {

/// The id of the global row lock that `error` met, if that is what it says.
[[nodiscard]] std::optional<std::string> lock_met(const Error& error);

/// The run that holds a lock, as far as it has committed. It waits for nothing.
[[nodiscard]] std::optional<std::string> holder_of(SqlConnection& connection, const Syntax& syntax,
                                                   const std::string& lock);

/// flex::UndoLog::lock_rows(). It never waits for a global lock: it fails as a trigger would.
[[nodiscard]] Result lock_rows(SqlConnection& connection, const Syntax& syntax, const Shape& shape,
                               std::string_view condition, const Values& values);

}  // namespace xatm::detail::undo
