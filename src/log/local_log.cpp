#include "log/local_log.hpp"

#include "log/lmdb/file_wait_board.hpp"

namespace xatm::detail {

std::unique_ptr<Log> LocalLog::open(const LogSettings& settings) {
  const auto environment = Environment::open(settings);
  return environment ? std::make_unique<LocalLog>(environment, settings) : nullptr;
}

void LocalLog::set_aside(const LogSettings& settings, const std::string& name) {
  std::error_code error;
  if (examine(settings.file())) {
    std::filesystem::rename(settings.file(), settings.directory / (name + ".mdb"), error);
  }
  if (error) {
    throw log_error("set aside", settings.directory, error.value());
  }
  // They describe the old file, to anyone who still has that open.
  std::filesystem::remove(settings.directory / "lock.mdb", error);
  std::filesystem::remove(settings.directory / CommitMark::file_name, error);
}

void LocalLog::remove(const LogSettings& settings) {
  std::error_code ignored;
  std::filesystem::remove(settings.file(), ignored);
  std::filesystem::remove_all(settings.directory, ignored);
}

LocalLog::LocalLog(const std::shared_ptr<Environment>& environment, const LogSettings& settings)
    : Log{environment, settings}, file_{environment->identity()}, probe_{settings.file()} {}

WriteCount LocalLog::writes() const {
  return read([](const Records& records) { return records.writes(); });
}

std::unique_ptr<WaitBoard> LocalLog::open_wait_board(Epoch own) {
  return std::make_unique<FileWaitBoard>(settings(), *this, own);
}

bool LocalLog::is_in_place() const {
  const auto found = examine(settings().file());
  return found && found->identity == file_;
}

std::unique_ptr<LifeLock> LocalLog::new_lock() const {
  return std::make_unique<ByteLock>(settings().file());
}

}  // namespace xatm::detail
