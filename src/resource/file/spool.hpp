#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <xatm/error.hpp>

#include "base/time.hpp"
#include "base/unique_fd.hpp"

namespace xatm::detail::files {

using Path = std::filesystem::path;

inline constexpr std::string_view staging_name = ".xatm";

/// The directory of a file:// resource, and the system calls on it. Thread-safe.
class Spool {
 public:
  Spool(Path directory, std::string resource, Millis lock_timeout)
      : directory_{std::move(directory)},
        resource_{std::move(resource)},
        lock_timeout_{lock_timeout} {}

  [[nodiscard]] const Path& directory() const { return directory_; }
  /// Where files wait for their commit. It is inside, and so on the same file system.
  [[nodiscard]] Path staging() const { return directory_ / staging_name; }
  [[nodiscard]] const std::string& resource() const { return resource_; }
  [[nodiscard]] Millis lock_timeout() const { return lock_timeout_; }

  /// Of the last system call.
  [[nodiscard]] Error failure(std::string_view doing, const Path& path) const;
  /// Whether anything has that name, even a link to nothing.
  [[nodiscard]] bool has(const Path& path) const;
  /// False only if it never had one, as far as this process knows.
  [[nodiscard]] bool has_staging() const;
  void require_writable() const;

  [[nodiscard]] UniqueFd open(const Path& path, int flags) const;
  void write(const UniqueFd& file, std::string_view bytes, const Path& path) const;
  void flush(const UniqueFd& file, const Path& path) const;
  void flush(const Path& directory) const;
  /// Returns once it is on disk, though its name may not be.
  void write_whole(const Path& path, std::string_view bytes) const;
  [[nodiscard]] std::optional<std::string> read_whole(const Path& path) const;
  /// Returns false, rather than replace anything.
  [[nodiscard]] bool rename_new(const Path& from, const Path& to) const;
  void rename(const Path& from, const Path& to) const;

  /// Empty if another holds the directory, or it is gone. Closing it lets go.
  [[nodiscard]] static UniqueFd try_lock(const Path& directory);
  /// It lets go even if a child has inherited the descriptor.
  struct Lock {
    explicit Lock(UniqueFd held) : directory{std::move(held)} {}
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();
    UniqueFd directory;
  };
  /// Lets one at a time, in any process, change what the staging directory holds.
  [[nodiscard]] Lock lock_staging() const;

 private:
  Path directory_;
  std::string resource_;
  Millis lock_timeout_;
  mutable std::atomic<bool> had_staging_ = false;
};

}  // namespace xatm::detail::files
