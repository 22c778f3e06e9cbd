#include "resource/file/spool.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "base/retry.hpp"
#include "base/text.hpp"

namespace xatm::detail::files {

Error Spool::failure(std::string_view doing, const Path& path) const {
  const int number = errno;
  const std::string cause = fmt::format("resource '{}' cannot {} {}: {}", resource_, doing,
                                        printable(path.native()), errno_text(number));
  switch (number) {
    case EACCES:
    case EPERM: return {Errc::access_denied, cause, "let this user write that directory"};
    case EINVAL:
      return {Errc::unsuitable_server, cause,
              "use a file system that can rename without replacing, such as ext4, XFS or Btrfs"};
    case ENOENT: return {Errc::unreachable, cause, "make or mount the directory in the url"};
    default: return {Errc::unreachable, cause, "check that directory, and its disk"};
  }
}

bool Spool::has(const Path& path) const {
  struct stat facts {};
  if (::lstat(path.c_str(), &facts) == 0) {
    return true;
  }
  if (errno != ENOENT) {
    throw failure("look at", path);
  }
  return false;
}

bool Spool::has_staging() const {
  static_cast<void>(open(directory_, O_PATH | O_DIRECTORY));
  if (had_staging_) {
    static_cast<void>(open(staging(), O_PATH | O_DIRECTORY));
  } else if (has(staging())) {
    had_staging_ = true;
  }
  return had_staging_;
}

void Spool::require_writable() const {
  for (const Path& path : {directory_, has_staging() ? staging() : directory_}) {
    if (::faccessat(AT_FDCWD, path.c_str(), R_OK | W_OK | X_OK, AT_EACCESS) != 0) {
      throw failure("write in", path);
    }
  }
}

UniqueFd Spool::open(const Path& path, int flags) const {
  UniqueFd file{::open(path.c_str(), flags | O_CLOEXEC, 0666)};
  if (!file) {
    throw failure("open", path);
  }
  return file;
}

void Spool::write(const UniqueFd& file, std::string_view bytes, const Path& path) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      throw failure("write", path);
    }
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
}

void Spool::flush(const UniqueFd& file, const Path& path) const {
  if (::fsync(file.get()) != 0) {
    throw failure("flush", path);
  }
}

void Spool::flush(const Path& directory) const {
  flush(open(directory, O_RDONLY | O_DIRECTORY), directory);
}

void Spool::write_whole(const Path& path, std::string_view bytes) const {
  ::unlink(path.c_str());
  const UniqueFd file = open(path, O_WRONLY | O_CREAT | O_EXCL);
  write(file, bytes, path);
  flush(file, path);
}

std::optional<std::string> Spool::read_whole(const Path& path) const {
  const UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file && errno == ENOENT) {
    return std::nullopt;
  }
  std::string bytes;
  std::array<char, 4096> block{};
  for (ssize_t size = -1; size != 0;) {
    size = file ? ::read(file.get(), block.data(), block.size()) : -1;
    if (size < 0) {
      throw failure("read", path);
    }
    bytes.append(block.data(), static_cast<std::size_t>(size));
  }
  return bytes;
}

bool Spool::rename_new(const Path& from, const Path& to) const {
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) {
    return true;
  }
  if (errno != EEXIST) {
    throw failure("make", to);
  }
  return false;
}

void Spool::rename(const Path& from, const Path& to) const {
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    throw failure("make", to);
  }
}

UniqueFd Spool::try_lock(const Path& directory) {
  UniqueFd held{::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  return held && ::flock(held.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(held) : UniqueFd{};
}

Spool::Lock Spool::lock_staging() const {
  UniqueFd held = open(staging(), O_RDONLY | O_DIRECTORY);
  if (!keep_trying(lock_timeout_, [&] { return ::flock(held.get(), LOCK_EX | LOCK_NB) == 0; })) {
    throw Error{
        Errc::lock_timeout,
        fmt::format("another process keeps the directory of resource '{}' locked", resource_),
        "resume or end any job that has been stopped"};
  }
  return Lock{std::move(held)};
}

Spool::Lock::~Lock() { ::flock(directory.get(), LOCK_UN); }

}  // namespace xatm::detail::files
