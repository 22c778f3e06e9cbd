#pragma once

#include "log/lmdb/environment.hpp"
#include "log/log.hpp"

namespace xatm::detail {

/// A log in an LMDB file. Its locks are on bytes of that file, so no lock file can be deleted from
/// under a live owner.
class LocalLog final : public Log {
 public:
  [[nodiscard]] static std::unique_ptr<Log> open(const LogSettings& settings);
  static void set_aside(const LogSettings& settings, const std::string& name);
  static void remove(const LogSettings& settings);

  LocalLog(const std::shared_ptr<Environment>& environment, const LogSettings& settings);

  void rely_on(Records& /*records*/) const override {}  // a writer flushes before it lets go
  [[nodiscard]] WriteCount writes() const override;
  [[nodiscard]] bool is_alive(Epoch epoch) const override {
    return probe_.held_by_another(raw(epoch));
  }
  [[nodiscard]] std::unique_ptr<WaitBoard> open_wait_board(Epoch own) override;
  [[nodiscard]] FileIdentity file() const override { return file_; }
  [[nodiscard]] bool is_in_place() const override;
  [[nodiscard]] SqlLog* hosted() override { return nullptr; }

 private:
  [[nodiscard]] std::unique_ptr<LifeLock> new_lock() const override;

  FileIdentity file_;
  ByteLock probe_;
};

}  // namespace xatm::detail
