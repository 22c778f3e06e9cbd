#pragma once

#include <filesystem>

#include "log/membership.hpp"

namespace xatm::detail {

/// A small file for each process, beside a local log. It is never flushed.
class FileBoard final : public Board {
 public:
  FileBoard(const LogSettings& settings, const Membership& members, Topic topic, Epoch own);
  ~FileBoard() override;

  void post(const std::string& note) override;
  [[nodiscard]] std::map<Epoch, std::string> read(Dead dead) const override;

 private:
  std::filesystem::path file_;
  const Membership& members_;
  std::string posted_;
};

}  // namespace xatm::detail
