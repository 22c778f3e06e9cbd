#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

namespace xatm::detail {

/// The file system under a local log.
struct FileSystem {
  enum class Mount : std::uint8_t {
    disk,   ///< Of a block device.
    root,   ///< Of no device, and at "/": a container's own layer, which nobody else sees.
    other,  ///< Of no device, and elsewhere.
  };

  std::uint32_t type = 0;  ///< As statfs() gives it.
  Mount mount = Mount::other;
  std::uint64_t free_bytes = 0;

  /// The one that holds `path`, or would if it were made.
  [[nodiscard]] static FileSystem under(const std::filesystem::path& path);

  /// Its name, if LMDB's locks, shared memory or flushes may not hold there.
  [[nodiscard]] std::optional<std::string_view> unsafe_kind() const;
  /// Whether it is in memory or a container's own layer, and so goes with that.
  [[nodiscard]] bool is_transient() const;
};

/// @throws Error  Errc::config, naming the file system, if it is of an unsafe kind.
void require_safe_file_system(const std::filesystem::path& directory);

/// @throws Error  Errc::config, unless this user can write `directory`, or make it.
void require_writable(const std::filesystem::path& directory);

}  // namespace xatm::detail
