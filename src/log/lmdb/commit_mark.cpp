#include "log/lmdb/commit_mark.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/unique_fd.hpp"

namespace xatm::detail {

CommitMark::CommitMark(const std::filesystem::path& directory) {
  const UniqueFd file{::open((directory / file_name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0660)};
  // With its room taken now, a store cannot end the process with SIGBUS once the disk is full.
  if (!file || ::posix_fallocate(file.get(), 0, sizeof *id_) != 0) {
    return;
  }
  void* const mapped =
      ::mmap(nullptr, sizeof *id_, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapped != MAP_FAILED) {
    id_.reset(static_cast<std::uint64_t*>(mapped));
  }
}

void CommitMark::set(std::uint64_t id) {
  if (id_) {
    *id_ = id;
  }
}

void CommitMark::Unmap::operator()(std::uint64_t* id) const noexcept { ::munmap(id, sizeof *id); }

}  // namespace xatm::detail
