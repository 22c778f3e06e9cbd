#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <xatm/flex/outcome.hpp>
#include <xatm/flex/retry.hpp>
#include <xatm/handle.hpp>
#include <xatm/manager.hpp>

namespace xatm {

namespace detail {
class UndoLogState;
class UndoRunState;
}  // namespace detail

namespace flex {

struct UndoOptions {
  /// A run that has not decided to commit by then is rolled back, even if its caller is stuck.
  std::chrono::milliseconds timeout = std::chrono::seconds{30};
  /// One branch's wait for global row locks; Config::lock_timeout if not set.
  std::optional<std::chrono::milliseconds> lock_timeout{};
  Retry retry{};
};

/// One global transaction of an UndoLog. Valid until the work that was handed it returns; use it
/// from one thread at a time.
class UndoRun {
 public:
  /// @cond
  explicit UndoRun(detail::UndoRunState& state) : state_{&state} {}
  /// @endcond

  [[nodiscard]] const std::string& id() const;

  /// Runs `work` as a local transaction, which has committed when this returns. It is rolled back
  /// and run again when it meets another run's row lock or a transient error, so it should have no
  /// effect outside the Branch. If it wrote what could not be undone, such as a table that is not
  /// enrolled, it does not commit, and this throws Errc::unsuitable_table.
  /// Whatever this throws dooms the run, even if the caller catches it.
  void branch(std::string_view resource, const std::function<void(Branch&)>& work) const;

 private:
  detail::UndoRunState* state_;
};

/// Global transactions of ordinary SQL, whose branches commit at once and are undone from images of
/// the rows that they changed; see docs/guide/undo.md.
///
/// All members are thread-safe. The Manager must outlive it. Any number of UndoLogs, of any jobs,
/// may share a database, and they respect each other's locks.
///
/// Its destructor waits for attempts that are under way. The next UndoLog takes over what is
/// unfinished.
class UndoLog {
 public:
  /// Starts on the job's unfinished runs in the background.
  explicit UndoLog(Manager& manager, const UndoOptions& options = {});

  /// Gives a table the triggers that take its images, or new ones if it has been altered. They stay
  /// in the database, and a repeat changes nothing. `table` is `name` or `schema.name`, without
  /// quotes.
  /// @throws Error  Errc::unsuitable_table, saying why.
  void enrol(std::string_view resource, std::string_view table);
  /// Takes them away again. Does nothing to a table that is not enrolled.
  /// @throws Error  Errc::usage while an unfinished run holds rows of it.
  void withdraw(std::string_view resource, std::string_view table);

  /// Runs `work` once: returning commits, and throwing rolls back, with what() as the reason.
  /// @throws InDoubt, Error  as Runner::run() does; `work` was not called.
  [[nodiscard]] Outcome run(const std::function<void(UndoRun&)>& work,
                            const RunOptions& options = {});

  /// Runs a plain local transaction that waits for global row locks as a branch does, so that it
  /// causes no conflict. The caller's own exceptions pass through unchanged.
  /// @throws RolledBack  nothing happened; Errc::lock_timeout if a row lock stayed.
  /// @throws InDoubt     the reply to its commit was lost.
  void local(std::string_view resource, const std::function<void(Branch&)>& work);

  /// `SELECT * FROM table WHERE condition FOR UPDATE`, taking the rows' global locks too, so that
  /// it gives no value that another run might undo. `branch` comes from UndoRun::branch() or
  /// local(). `condition` is SQL with the server's own placeholders: pass what you do not trust in
  /// `values`.
  [[nodiscard]] Result lock_rows(const Branch& branch, std::string_view table,
                                 std::string_view condition, const Values& values = {});

  /// As the members of Runner.
  [[nodiscard]] std::optional<Outcome> find(std::string_view once);
  std::size_t reconcile(std::chrono::milliseconds patience);

 private:
  [[nodiscard]] detail::UndoLogState& state() const;

  detail::Handle<detail::UndoLogState> state_;
};

}  // namespace flex
}  // namespace xatm
