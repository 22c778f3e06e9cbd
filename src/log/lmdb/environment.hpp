#pragma once

#include <lmdb.h>

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <shared_mutex>

#include "log/lmdb/commit_mark.hpp"
#include "log/lmdb/files.hpp"
#include "log/lmdb/lmdb_records.hpp"
#include "log/store.hpp"

namespace xatm::detail {

/// This process's one LMDB handle on a log. A second would break LMDB's locking and lose commits.
class Environment final : public Store {
 public:
  /// Null if there is no log. It never creates one.
  /// @throws Error  Errc::wrong_log if the file is empty, cut short or not LMDB's.
  [[nodiscard]] static std::shared_ptr<Environment> open(const LogSettings& settings);

  /// Makes the log unless there is one. It appears whole, with what `fill` wrote, or not at all.
  static void create(const LogSettings& settings,
                     const std::function<void(Records&, FileIdentity)>& fill);

  Environment(LogSettings settings, FileFacts file);
  ~Environment() override;

  void read(const std::function<void(const Records&)>& look) override;
  /// Its wait for the lock has no bound.
  [[nodiscard]] WriteResult write(const std::function<void(Records&)>& change) override;

  [[nodiscard]] const FileIdentity& identity() const { return file_.identity; }

 private:
  struct CloseEnv {
    void operator()(MDB_env* env) const noexcept { mdb_env_close(env); }
  };
  using Handle = std::unique_ptr<MDB_env, CloseEnv>;
  using Shared = std::shared_lock<std::shared_mutex>;

  static Handle open_handle(const LogSettings& settings, const std::filesystem::path& path,
                            unsigned flags);
  void reopen();
  [[nodiscard]] LmdbTxn begin(unsigned flags, Shared& lock);
  void bury_failed_commit(std::uint64_t id);
  [[nodiscard]] LogResult classify_failure(int code);
  [[nodiscard]] std::uint64_t end_of_pages() const;
  [[nodiscard]] bool needs_larger_map() const;
  void cover_slack();
  void keep_slack();

  const LogSettings settings_;
  const FileFacts file_;
  std::shared_mutex mutex_;  ///< Shared by transactions, and exclusive while reopening.
  ByteLock pid_namespace_{settings_.file()};
  Handle env_;
  CommitMark mark_;
  std::atomic<std::uint64_t> allocated_ = 0;
  /// A commit failed with an unknown outcome, and nothing has been flushed since.
  std::atomic<bool> unsettled_ = false;
};

}  // namespace xatm::detail
