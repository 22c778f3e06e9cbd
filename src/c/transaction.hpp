#pragma once

#include <xatm/xatm.h>

#include <map>
#include <xatm/xatm.hpp>

// NOLINTBEGIN(readability-identifier-naming)
struct xatm_manager {
  xatm::Manager manager;
};

struct xatm_tx {
  /// Runs a step of the work. Its failure dooms the transaction, even if the program goes on.
  xatm_status attempt(const std::function<void()>& step) noexcept;
  /// Throws what made a callback return `verdict`, unless that is 0.
  void take_verdict(int verdict) const;

  xatm::Transaction& transaction;
  std::unique_ptr<xatm::Transaction> own{};  ///< Set if xatm_commit() may end it.
  std::exception_ptr failure{};
  std::map<std::pair<std::string, std::string>, xatm::NewFile> files{};
};
// NOLINTEND(readability-identifier-naming)

namespace xatm::c {

[[nodiscard]] Options options_of(const xatm_options* options);

}  // namespace xatm::c
