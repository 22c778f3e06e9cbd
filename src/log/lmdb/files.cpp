#include "log/lmdb/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <lmdb.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cerrno>
#include <mutex>
#include <set>

#include "base/retry.hpp"
#include "base/text.hpp"

namespace xatm::detail {
namespace {

/// The descriptors of all ByteLocks, which a forked child closes at once.
struct LockDescriptors {
  std::mutex mutex;
  std::set<int> open;
};

LockDescriptors& lock_descriptors() {
  static auto* const all = [] {
    pthread_atfork([] { lock_descriptors().mutex.lock(); },
                   [] { lock_descriptors().mutex.unlock(); },
                   [] {
                     for (const int fd : lock_descriptors().open) {
                       ::close(fd);
                     }
                     lock_descriptors().open.clear();
                     lock_descriptors().mutex.unlock();
                   });
    return new LockDescriptors;  // never destroyed: a static Manager may outlive it
  }();
  return *all;
}

struct flock one_byte(std::uint64_t byte) {
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(byte);
  range.l_len = 1;
  return range;
}

}  // namespace

Error log_error(std::string_view doing, const std::filesystem::path& path, int code) {
  const std::string cause = fmt::format("cannot {} the log at {}: {}", doing, path.string(),
                                        code < 0 ? mdb_strerror(code) : errno_text(code));
  switch (code) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG: return {Errc::log_full, cause, "free some space on that disk"};
    case MDB_MAP_FULL:
      return {Errc::log_full, cause, "raise log_max_mib, and `ulimit -v` if it is set"};
    case ENOMEM: return {Errc::log_io, cause, "raise this process's memory limit (`ulimit -v`)"};
    case EACCES:
    case EPERM:
    case EROFS:
    case ENOTDIR:
    case ENOENT:
    case EISDIR:
    case EEXIST: return {Errc::config, cause, "set `log` to a directory that this user can write"};
    default: return {Errc::log_io, cause, "check the disk, then run `xatm recover`"};
  }
}

UniqueFd open_file(const std::filesystem::path& path, int flags) {
  UniqueFd fd{::open(path.c_str(), flags | O_CLOEXEC)};
  if (!fd) {
    throw log_error("open", path, errno);
  }
  return fd;
}

std::optional<FileFacts> examine(const std::filesystem::path& path) {
  struct statx facts {};
  if (::statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_SIZE | STATX_BTIME, &facts) != 0) {
    if (errno == ENOENT) {
      return std::nullopt;
    }
    throw log_error("look at", path, errno);
  }
  const std::uint64_t born =
      (facts.stx_mask & STATX_BTIME) == 0
          ? 0
          : static_cast<std::uint64_t>(facts.stx_btime.tv_sec) * 1'000'000'000 +
                facts.stx_btime.tv_nsec;
  return FileFacts{
      makedev(facts.stx_dev_major, facts.stx_dev_minor), {facts.stx_ino, born}, facts.stx_size};
}

void make_directory(const std::filesystem::path& path) {
  if (examine(path)) {
    return;
  }
  make_directory(path.parent_path());
  if (::mkdir(path.c_str(), 0770) != 0 && errno != EEXIST) {
    throw log_error("create", path, errno);
  }
  flush_directory(path.parent_path());
}

void flush_directory(const std::filesystem::path& path) {
  if (::fsync(open_file(path, O_RDONLY | O_DIRECTORY).get()) != 0) {
    throw log_error("flush", path, errno);
  }
}

DirectoryLock::DirectoryLock(const std::filesystem::path& directory, Millis patience)
    : fd_{open_file(directory, O_RDONLY | O_DIRECTORY)} {
  if (!keep_trying(patience, [this] { return ::flock(fd_.get(), LOCK_EX | LOCK_NB) == 0; })) {
    throw Error{Errc::log_io,
                fmt::format("another process has been opening the log at {} for {}",
                            directory.string(), format_duration(patience)),
                "resume or end the process that is stopped"};
  }
}

// Unlocked explicitly, since a child forked meanwhile shares the descriptor.
DirectoryLock::~DirectoryLock() { ::flock(fd_.get(), LOCK_UN); }

ByteLock::ByteLock(const std::filesystem::path& file) : file_{file} {
  LockDescriptors& all = lock_descriptors();
  const std::lock_guard lock{all.mutex};
  fd_ = open_file(file, O_RDWR);
  all.open.insert(fd_.get());
}

ByteLock::~ByteLock() {
  LockDescriptors& all = lock_descriptors();
  const std::lock_guard lock{all.mutex};
  all.open.erase(fd_.get());
  fd_ = UniqueFd{};
}

bool ByteLock::try_take(std::uint64_t byte) {
  struct flock range = one_byte(byte);
  if (::fcntl(fd_.get(), F_OFD_SETLK, &range) == 0) {
    return true;
  }
  if (errno != EAGAIN && errno != EACCES) {
    throw log_error("lock", file_, errno);
  }
  return false;
}

void ByteLock::join_pid_namespace() {
  constexpr std::uint64_t first = std::uint64_t{1} << 40U;  // beyond every epoch
  struct stat space {};
  if (::stat("/proc/self/ns/pid", &space) != 0) {
    return;  // a kernel without namespaces, or a root without /proc
  }
  struct flock own = one_byte(first + space.st_ino);
  own.l_type = F_RDLCK;
  struct flock below = one_byte(first);
  below.l_len = own.l_start - below.l_start;
  struct flock above = one_byte(first + space.st_ino + 1);
  above.l_len = 0;
  if (::fcntl(fd_.get(), F_OFD_SETLK, &own) != 0 || ::fcntl(fd_.get(), F_OFD_GETLK, &below) != 0 ||
      ::fcntl(fd_.get(), F_OFD_GETLK, &above) != 0) {
    throw log_error("lock", file_, errno);
  }
  if (below.l_type != F_UNLCK || above.l_type != F_UNLCK) {
    throw Error{Errc::config,
                fmt::format("the log at {} is in use in another pid namespace, where LMDB's locks "
                            "do not hold",
                            file_.parent_path().string()),
                "run this inside the job's container, or in one that shares its pid namespace"};
  }
}

bool ByteLock::held_by_another(std::uint64_t byte) const {
  struct flock range = one_byte(byte);
  if (::fcntl(fd_.get(), F_OFD_GETLK, &range) != 0) {
    throw log_error("test a lock on", file_, errno);
  }
  return range.l_type != F_UNLCK;
}

}  // namespace xatm::detail
