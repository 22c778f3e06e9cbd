#include "log/lmdb/environment.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <map>
#include <mutex>
#include <utility>

#include "base/process.hpp"
#include "base/retry.hpp"
#include "log/codec.hpp"
#include "log/lmdb/file_system.hpp"

namespace xatm::detail {
namespace {

constexpr std::uint64_t slack = std::uint64_t{128} << 10U;
constexpr std::uint64_t map_headroom = std::uint64_t{64} << 20U;
constexpr unsigned max_readers = 1024;
/// LMDB's header and a cache line for each reader.
constexpr off_t lock_file_bytes = 128 + 64 * max_readers;

/// The environments open in this process, by device and inode. They are closed under the mutex,
/// because closing one handle drops the file locks of another that is just being opened.
struct Registry {
  struct Slot {
    std::unique_ptr<Environment> environment;
    std::size_t users = 0;
  };
  std::mutex mutex;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Slot> slots;
};

Registry*& registry() {
  static Registry* current = [] {
    pthread_atfork(nullptr, nullptr, [] { abandon(std::exchange(registry(), new Registry)); });
    return new Registry;
  }();
  return current;
}

int descriptor(MDB_env* env) {
  int fd = -1;
  mdb_env_get_fd(env, &fd);
  return fd;
}

/// Commits are refused at max_bytes. The rest lets recovery and pruning write to a full log.
std::uint64_t largest_map(const LogSettings& settings) {
  return 2 * settings.max_bytes + map_headroom;
}

/// Address space costs nothing unless it is limited. Then the map grows with the file.
std::uint64_t map_size(const LogSettings& settings) {
  rlimit space{};
  if (::getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur == RLIM_INFINITY) {
    return largest_map(settings);
  }
  return std::min(largest_map(settings),
                  examine(settings.file()).value_or(FileFacts{}).size + map_headroom);
}

/// LMDB would leave its lock file sparse, and a store into a hole of a full disk is SIGBUS. Call
/// this only while the process has no handle on the log, whose locks the close would drop.
void reserve_lock_file(const std::filesystem::path& directory) {
  const UniqueFd file{::open((directory / "lock.mdb").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0660)};
  if (const int code = file ? ::posix_fallocate(file.get(), 0, lock_file_bytes) : errno;
      code != 0) {
    throw log_error("open", directory, code);
  }
}

/// LMDB writes its two meta pages in turn and believes the one with the greater transaction id. If
/// damage lowers that id it silently falls back to the other, and the last commit is hidden.
bool meta_pages_alternate(MDB_env* env) {
  // After the page header, magic, version, address, map size, two tree roots and the last page.
  constexpr std::size_t id_offset = 32 + 14 * sizeof(std::size_t);
  MDB_stat stat{};
  mdb_env_stat(env, &stat);
  std::array<std::size_t, 2> ids{};
  for (std::size_t page = 0; page < ids.size(); ++page) {
    if (::pread(descriptor(env), &ids.at(page), sizeof(std::size_t),
                static_cast<off_t>(page * stat.ms_psize + id_offset)) < 0) {
      return false;
    }
  }
  return ids[0] % 2 == 0 && (ids[0] + 1 == ids[1] || ids[1] + 1 == ids[0]);
}

}  // namespace

std::shared_ptr<Environment> Environment::open(const LogSettings& settings) {
  require_safe_file_system(settings.directory);
  const auto file = examine(settings.file());
  if (!file) {
    return nullptr;
  }
  Registry& all = *registry();
  const std::pair key{file->device, file->identity.inode};
  const std::lock_guard lock{all.mutex};
  auto slot = all.slots.find(key);
  if (slot == all.slots.end()) {
    slot = all.slots.emplace(key, Registry::Slot{std::make_unique<Environment>(settings, *file)})
               .first;
  }
  ++slot->second.users;
  return {slot->second.environment.get(), [&all, slot](Environment*) {
            const std::lock_guard closing{all.mutex};
            if (--slot->second.users == 0) {
              all.slots.erase(slot);
            }
          }};
}

void Environment::create(const LogSettings& settings,
                         const std::function<void(Records&, FileIdentity)>& fill) {
  require_safe_file_system(settings.directory);
  make_directory(settings.directory);
  const DirectoryLock alone{settings.directory, settings.patience};
  if (examine(settings.file())) {
    return;
  }
  const auto draft = settings.directory / "data.mdb.new";
  ::unlink(draft.c_str());  // left by a crash, and never seen by anyone
  {
    const Handle env = open_handle(settings, draft, MDB_NOSUBDIR | MDB_NOLOCK);
    MDB_txn* txn = nullptr;
    int code = mdb_txn_begin(env.get(), nullptr, 0, &txn);
    if (code == MDB_SUCCESS) {
      LmdbRecords records{LmdbTxn{txn}, settings.directory, LmdbRecords::Age::newborn};
      fill(records, examine(draft).value().identity);
      code = records.commit();
    }
    if (code != MDB_SUCCESS) {
      throw log_error("create", settings.directory, code);
    }
  }
  if (::rename(draft.c_str(), settings.file().c_str()) != 0) {
    throw log_error("create", settings.directory, errno);
  }
  flush_directory(settings.directory);
}

Environment::Environment(LogSettings settings, FileFacts file)
    : settings_{std::move(settings)}, file_{file}, mark_{settings_.directory} {
  pid_namespace_.join_pid_namespace();
  reopen();
}

Environment::~Environment() {
  try {
    const DirectoryLock alone{settings_.directory, settings_.patience};
    env_.reset();
  } catch (const Error&) {
    env_.reset();  // the directory is gone, so nobody can be opening it
  }
}

Environment::Handle Environment::open_handle(const LogSettings& settings,
                                             const std::filesystem::path& path, unsigned flags) {
  MDB_env* created = nullptr;
  int code = mdb_env_create(&created);
  Handle env{created};
  if (code == MDB_SUCCESS) {
    mdb_env_set_mapsize(created, map_size(settings));
    mdb_env_set_maxreaders(created, max_readers);
    code = mdb_env_open(created, path.c_str(), flags | MDB_NOTLS | MDB_NORDAHEAD, 0660);
  }
  if (code == MDB_INVALID || code == MDB_VERSION_MISMATCH || code == MDB_CORRUPTED) {
    throw_damaged("its first pages are not LMDB's");
  }
  if (code != MDB_SUCCESS) {
    throw log_error("open", settings.directory, code);
  }
  ::fcntl(descriptor(created), F_SETFD, FD_CLOEXEC);
  return env;
}

void Environment::reopen() {
  const DirectoryLock alone{settings_.directory, settings_.patience};
  env_.reset();
  const auto file = examine(settings_.file());
  if (!file || file->identity != file_.identity) {
    throw_damaged("its file was removed or replaced while in use");
  }
  if (file->size == 0) {
    throw_damaged("its file is empty");  // which LMDB would take for a new one
  }
  // Whoever made the log may have died between naming it and flushing that name.
  flush_directory(settings_.directory);
  reserve_lock_file(settings_.directory);
  env_ = open_handle(settings_, settings_.directory, 0);
  // Reading a page past the end of the file would end the process with SIGBUS.
  const std::uint64_t needed = end_of_pages();
  allocated_ = examine(settings_.file()).value_or(FileFacts{}).size;
  if (allocated_ < needed) {
    env_.reset();
    throw_damaged(fmt::format("its file is cut short, at {} of {} bytes", file->size, needed));
  }
  // Tried again, since others may commit between the two reads.
  if (!keep_trying(Millis{250}, [this] { return meta_pages_alternate(env_.get()); })) {
    env_.reset();
    throw_damaged("its two meta pages do not follow each other");
  }
  mdb_reader_check(env_.get(), nullptr);
}

LmdbTxn Environment::begin(unsigned flags, Shared& lock) {
  for (bool reopened = false;; reopened = true) {
    lock = Shared{mutex_};
    MDB_txn* txn = nullptr;
    const int code = env_ ? mdb_txn_begin(env_.get(), nullptr, flags, &txn) : MDB_PANIC;
    if (code == MDB_SUCCESS) {
      LmdbTxn begun{txn};
      if (reopened || flags == MDB_RDONLY || !needs_larger_map()) {
        return begun;
      }
    } else if (reopened ||
               (code != MDB_PANIC && code != MDB_MAP_RESIZED && code != MDB_READERS_FULL)) {
      throw log_error("use", settings_.directory, code);
    }
    lock.unlock();
    const std::unique_lock exclusive{mutex_};
    reopen();
  }
}

void Environment::read(const std::function<void(const Records&)>& look) {
  Shared lock;
  look(LmdbRecords{begin(MDB_RDONLY, lock), settings_.directory});
}

WriteResult Environment::write(const std::function<void(Records&)>& change) {
  try {
    Shared lock;
    LmdbTxn txn = begin(0, lock);
    const std::uint64_t id = mdb_txn_id(txn.get());
    bury_failed_commit(id);
    LmdbRecords records{std::move(txn), settings_.directory};
    const bool settling = unsettled_;
    change(records);
    if (records.changes() == 0 && !settling) {
      return {};
    }
    if (raw(records.writes()) % 64 == 0) {
      mdb_reader_check(env_.get(), nullptr);  // a killed reader stops pages from being reused
    }
    cover_slack();
    mark_.set(id);
    if (const int code = records.commit(); code != MDB_SUCCESS) {
      return {classify_failure(code), log_error("write", settings_.directory, code)};
    }
    if (settling) {
      unsettled_ = false;
    }
    keep_slack();
    return {};
  } catch (const Error& error) {
    return {LogResult::not_written, error};
  }
}

// A meta page may reach the disk though its write fails. LMDB then takes it back, but only in the
// cache, and hands that commit's pages to the next writer in any process. If the power failed while
// those were being overwritten, the disk's newest meta page would point into a mixture of both.
void Environment::bury_failed_commit(std::uint64_t id) {
  if (!mark_.may_have_tried(id)) {
    return;
  }
  if (const int code = mdb_env_sync(env_.get(), 1); code != MDB_SUCCESS) {
    throw log_error("flush", settings_.directory, code);
  }
  mark_.clear();
}

LogResult Environment::classify_failure(int code) {
  // Running out of room for data pages leaves the meta page, and so the log, as it was. If the
  // meta page itself failed, LMDB answers MDB_PANIC from then on.
  if (log_error("write", settings_.directory, code).code() == Errc::log_full) {
    MDB_txn* probe = nullptr;
    if (mdb_txn_begin(env_.get(), nullptr, MDB_RDONLY, &probe) == MDB_SUCCESS) {
      mdb_txn_abort(probe);
      return LogResult::not_written;
    }
  }
  unsettled_ = true;
  return LogResult::unknown;
}

std::uint64_t Environment::end_of_pages() const {
  MDB_envinfo info{};
  MDB_stat stat{};
  mdb_env_info(env_.get(), &info);
  mdb_env_stat(env_.get(), &stat);
  return (info.me_last_pgno + 1) * stat.ms_psize;
}

bool Environment::needs_larger_map() const {
  MDB_envinfo info{};
  mdb_env_info(env_.get(), &info);
  return info.me_mapsize < largest_map(settings_) &&
         info.me_mapsize < end_of_pages() + map_headroom / 2;
}

// Where keep_slack() found no room, a hole gives the file its length. Under the write lock, so that
// this never cuts off another writer's pages.
void Environment::cover_slack() {
  const auto wanted = static_cast<off_t>(end_of_pages() + slack);
  const int file = descriptor(env_.get());
  struct stat facts {};
  if (std::cmp_less(allocated_.load(), wanted) && ::fstat(file, &facts) == 0 &&
      facts.st_size < wanted && ::ftruncate(file, wanted) != 0) {
    throw log_error("write", settings_.directory, errno);
  }
}

// LMDB does not write a page that it took and freed within one transaction, so a sound file could
// end before its last page and look cut short. Room kept ahead rules that out.
void Environment::keep_slack() {
  const std::uint64_t used = end_of_pages();
  if (used + slack > allocated_) {
    const std::uint64_t wanted = (used / (4 * slack) + 2) * 4 * slack;
    if (::fallocate(descriptor(env_.get()), 0, static_cast<off_t>(used),
                    static_cast<off_t>(wanted - used)) == 0) {
      allocated_ = wanted;
    }
  }
}

}  // namespace xatm::detail
