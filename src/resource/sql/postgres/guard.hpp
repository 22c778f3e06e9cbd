#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "resource/sql/connection.hpp"

// PREPARE TRANSACTION and COMMIT raise no error in a failed transaction, or in none, work on one
// that replaced ours, and accept writes that a crash will undo. The guard goes before them in the
// same message, and raises an error in each case, which stops what follows it.

namespace xatm::detail::postgres {

/// A condition on pg_class c: a table that a crash empties, or that another server commits.
inline constexpr std::string_view is_unprotected =
    "(c.relkind = 'f' OR c.relpersistence = 'u' AND c.relkind = 'r')";

/// Its columns are the server's `number` for the transaction, or NULL, and how many `statements`
/// the session has prepared.
[[nodiscard]] std::string guard_query(const ResourceConfig& config);

/// The value of xatm.branch in a branch that is intact.
[[nodiscard]] std::string_view marker_of(Role role);

/// What the guard meant by an error, if it raised it on purpose.
[[nodiscard]] std::optional<Error> guards_objection(std::string_view resource, const Error& error);

/// An expression that keeps commits from returning before the disk and any synchronous standby have
/// them, and lets a cancelled wait for the standby be seen.
inline constexpr std::string_view make_commits_durable =
    "set_config('client_min_messages', 'warning', false), set_config('synchronous_commit', CASE "
    "current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, "
    "false)";

/// Text as a literal, whatever standard_conforming_strings is.
[[nodiscard]] std::string quote_text(std::string_view text);

}  // namespace xatm::detail::postgres
