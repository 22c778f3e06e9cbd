#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

namespace xatm::detail {

/// The id of the LMDB transaction that last tried to commit, shared by all processes of a log. LMDB
/// gives the id of a commit that failed to the next writer, who can so tell. Use it only under the
/// log's write lock. It need not outlast the kernel's cache, and is never flushed.
class CommitMark {
 public:
  static constexpr const char* file_name = "attempt";

  explicit CommitMark(const std::filesystem::path& directory);

  /// Always true if the mark's file could not be had, as on a full disk.
  [[nodiscard]] bool may_have_tried(std::uint64_t id) const { return !id_ || *id_ == id; }
  void set(std::uint64_t id);
  void clear() { set(0); }

 private:
  struct Unmap {
    void operator()(std::uint64_t* id) const noexcept;
  };

  std::unique_ptr<std::uint64_t, Unmap> id_;
};

}  // namespace xatm::detail
