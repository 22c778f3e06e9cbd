#pragma once

#include <filesystem>

#include "log/membership.hpp"

namespace xatm::detail {

/// A small file for each process, beside a local log. It is never flushed.
class FileWaitBoard final : public WaitBoard {
 public:
  FileWaitBoard(const LogSettings& settings, const Membership& members, Epoch own);
  ~FileWaitBoard() override;

  void post(const std::vector<Waiter>& waiters) override;
  [[nodiscard]] std::vector<Waiter> others() const override;

 private:
  std::filesystem::path file_;
  const Membership& members_;
  std::vector<Waiter> posted_;
};

}  // namespace xatm::detail
