#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <xatm/error.hpp>

#include "base/time.hpp"
#include "base/unique_fd.hpp"
#include "log/store.hpp"
#include "protocol/records.hpp"

namespace xatm::detail {

/// Errc::log_full or Errc::log_io, for an errno or LMDB code met while `doing` something.
[[nodiscard]] Error log_error(std::string_view doing, const std::filesystem::path& path, int code);

[[nodiscard]] UniqueFd open_file(const std::filesystem::path& path, int flags);

struct FileFacts {
  std::uint64_t device = 0;
  FileIdentity identity;
  std::uint64_t size = 0;
};

/// Nothing if there is no such file. Any other failure throws: it is not an absent log.
[[nodiscard]] std::optional<FileFacts> examine(const std::filesystem::path& path);

/// Makes a directory and its parents, and flushes their entries.
void make_directory(const std::filesystem::path& path);
void flush_directory(const std::filesystem::path& path);

/// Lets one process at a time create, open or close the log. LMDB alone lets a second opener go on
/// with a half-initialised lock table if the first is killed while setting it up.
class DirectoryLock {
 public:
  DirectoryLock(const std::filesystem::path& directory, Millis patience);
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

 private:
  UniqueFd fd_;
};

/// An open-file-description lock on one byte of a file, which the kernel frees when the process
/// dies. Neither fork() nor exec() hands it on, so a child never keeps a dead owner looking alive.
class ByteLock final : public LifeLock {
 public:
  explicit ByteLock(const std::filesystem::path& file);
  ~ByteLock() override;

  [[nodiscard]] bool try_take(std::uint64_t byte) override;
  [[nodiscard]] bool held_by_another(std::uint64_t byte) const;

  /// Shares the byte that stands for this process's pid namespace. LMDB's locks hold thread ids, so
  /// a death in one namespace can free the lock of a writer in another.
  /// @throws Error  Errc::config if the byte of another is held.
  void join_pid_namespace();

 private:
  std::filesystem::path file_;
  UniqueFd fd_;
};

}  // namespace xatm::detail
