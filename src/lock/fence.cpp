#include <fmt/format.h>

#include <xatm/lock/fence.hpp>

#include "base/text.hpp"
#include "extension/local_transactions.hpp"
#include "lock/key.hpp"
#include "transaction/branch_state.hpp"

namespace xatm::lock {
namespace {

using detail::Dialect;

detail::TableSet fence_table(Dialect dialect) {
  return {"fence",
          1,
          {dialect == Dialect::mysql
               ? "CREATE TABLE IF NOT EXISTS xatm_fence (lock_key VARBINARY(1024) PRIMARY KEY, "
                 "token BIGINT NOT NULL) ENGINE = InnoDB ROW_FORMAT = DYNAMIC"
               : "CREATE TABLE IF NOT EXISTS xatm_fence (lock_key BYTEA PRIMARY KEY, token BIGINT "
                 "NOT NULL)"}};
}

/// Returns the highest token so far, and unless that is `token`, the transaction must not commit.
/// The row stays locked, so a holder that passes here and then stalls still commits before any
/// later holder can read.
std::int64_t raise_fence(const Branch& branch, const Bytes& key, std::int64_t token) {
  if (detail::dialect_of(branch) == Dialect::mysql) {
    // After a restart, InnoDB locks only the rows that a prepared branch has changed. So that even
    // an unchanged token changes its row, it is stored as its complement, and then turned back.
    branch.exec(
        "INSERT INTO xatm_fence VALUES (?, -1 - ?) ON DUPLICATE KEY UPDATE token = -1 - "
        "GREATEST(token, ?)",
        key, token, token);
    // An UPDATE or a SELECT would change what FOUND_ROWS() tells the user's SQL.
    constexpr std::uint64_t row_changed = 2;
    if (branch.exec("INSERT INTO xatm_fence VALUES (?, ?) ON DUPLICATE KEY UPDATE token = IF(token "
                    "= -1 - ?, ?, token)",
                    key, token, token, token) == row_changed) {
      return token;
    }
    return branch
        .query("SELECT -1 - token FROM xatm_fence WHERE lock_key = ? FOR UPDATE", key)[0][0]
        .as<std::int64_t>();
  }
  return branch
      .query(
          "INSERT INTO xatm_fence VALUES ($1, $2) ON CONFLICT (lock_key) DO UPDATE SET token = "
          "GREATEST(xatm_fence.token, EXCLUDED.token) RETURNING token",
          key, token)[0][0]
      .as<std::int64_t>();
}

}  // namespace

Fence::Fence(Manager& manager, std::string_view resource) : resource_{resource} {
  const detail::LocalTransactions local{detail::Services{manager}, resource};
  local.ensure(fence_table(local.dialect()));
}

void Fence::check(Transaction& transaction, std::string_view key, std::int64_t token) const {
  const Branch& branch = transaction.on(resource_);
  // What attempt() throws dooms the transaction.
  branch.state().attempt(
      [&](const detail::SqlConnection&) { detail::locks::require_lock_key(key); });
  const std::int64_t highest = raise_fence(branch, detail::as_bytes(key), token);
  if (highest != token) {
    branch.state().attempt([&](const detail::SqlConnection&) {
      throw Error{Errc::stale_token,
                  fmt::format("token {} of the lock '{}' is stale: token {} has written since",
                              token, detail::printable(key), highest),
                  "stop, since the lock has passed to another holder. If instead the lock's "
                  "servers were replaced, delete the key's row from xatm_fence"};
    });
  }
}

}  // namespace xatm::lock
