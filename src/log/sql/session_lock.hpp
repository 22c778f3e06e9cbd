#pragma once

#include <memory>
#include <optional>

#include "base/periodic.hpp"
#include "log/sql/sql_store.hpp"

namespace xatm::detail {

/// A lock of the log's server, held by a session that a thread keeps from falling silent. If the
/// session is lost all the same, the thread takes the lock again as soon as it can.
///
/// So unlike a kernel's lock, a free one does not prove its owner dead. It only says whose sessions
/// to end and whose branches to ask about: the decision's own row settles each transaction.
class SessionLock final : public LifeLock {
 public:
  /// `table` must outlive it.
  SessionLock(std::shared_ptr<SqlStore> store, const LogTable& table)
      : store_{std::move(store)}, table_{table} {}
  ~SessionLock() override;

  /// Once it has succeeded, do not call it again.
  [[nodiscard]] bool try_take(std::uint64_t number) override;

 private:
  [[nodiscard]] bool take();
  [[nodiscard]] Millis renew() noexcept;
  [[nodiscard]] Millis reopen() noexcept;

  std::shared_ptr<SqlStore> store_;
  const LogTable& table_;
  std::uint64_t number_ = 0;
  std::unique_ptr<SqlConnection> connection_;
  bool held_ = false;
  std::optional<Periodic> renewal_;
  std::optional<Periodic> reopening_;  ///< Apart, because it can wait long for the write lock.
};

}  // namespace xatm::detail
