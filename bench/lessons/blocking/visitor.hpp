#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <xatm/flex/undo.hpp>

#include "contestants/contestant.hpp"

namespace xatm::bench::blocking {

/// Locks an account as a writer would, and lets it go unchanged. If the server says that the lock
/// is taken, it calls `must_wait` and then waits. One thread uses it.
using Visitor = std::function<void(std::int64_t account, const std::function<void()>& must_wait)>;

/// Another application that uses a bank's accounts. It has no part in the bank's job, so it never
/// recovers for it.
class Neighbour {
 public:
  /// Beside an undo log it obeys the global row locks, as every writer there must.
  Neighbour(const Servers& servers, const Bank& bank, Pattern pattern);

  /// This must outlive it.
  [[nodiscard]] Visitor visitor(const Leg& leg);

 private:
  const Bank& bank_;
  std::optional<Bank> own_bank_;
  std::optional<Manager> manager_;
  std::optional<flex::UndoLog> undo_;
};

}  // namespace xatm::bench::blocking
