#include "log/lmdb/lmdb_log.hpp"

#include "log/lmdb/environment.hpp"
#include "log/lmdb/file_board.hpp"
#include "log/lmdb/file_system.hpp"

namespace xatm::detail {
namespace {

/// Its locks are on bytes of its own file, so no lock file can be deleted from under a live owner.
class LmdbLog final : public LocalLog {
 public:
  LmdbLog(const std::shared_ptr<Environment>& environment, const LogSettings& settings)
      : LocalLog{environment, settings}, file_{environment->identity()}, probe_{settings.file()} {}

  [[nodiscard]] bool is_alive(Epoch epoch) const override {
    return probe_.held_by_another(raw(epoch));
  }
  [[nodiscard]] std::unique_ptr<Board> open_board(Board::Topic topic, Epoch own) override {
    return std::make_unique<FileBoard>(settings(), *this, topic, own);
  }
  [[nodiscard]] FileIdentity file() const override { return file_; }
  [[nodiscard]] bool is_in_place() const override {
    const auto found = examine(settings().file());
    return found && found->identity == file_;
  }

 private:
  [[nodiscard]] std::unique_ptr<LifeLock> new_lock() const override {
    return std::make_unique<ByteLock>(settings().file());
  }

  FileIdentity file_;
  ByteLock probe_;
};

}  // namespace

std::unique_ptr<LocalLog> LmdbLocation::open_local() const {
  const auto environment = Environment::open(settings());
  return environment ? std::make_unique<LmdbLog>(environment, settings()) : nullptr;
}

bool LmdbLocation::is_occupied() const {
  std::error_code ignored;
  return std::filesystem::exists(settings().file(), ignored);
}

void LmdbLocation::preflight(Step /*step*/) const { require_writable(settings().directory); }

void LmdbLocation::create_with(const Fill& fill) const { Environment::create(settings(), fill); }

void LmdbLocation::rename(const std::string& name) const {
  std::error_code error;
  if (examine(settings().file())) {
    std::filesystem::rename(settings().file(), settings().directory / (name + ".mdb"), error);
  }
  if (error) {
    throw log_error("set aside", settings().directory, error.value());
  }
  // They describe the old file, to anyone who still has that open.
  std::filesystem::remove(settings().directory / "lock.mdb", error);
  std::filesystem::remove(settings().directory / CommitMark::file_name, error);
}

void LmdbLocation::remove() const {
  std::error_code ignored;
  std::filesystem::remove(settings().file(), ignored);
  std::filesystem::remove_all(settings().directory, ignored);
}

}  // namespace xatm::detail
