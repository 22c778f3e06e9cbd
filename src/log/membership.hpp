#pragma once

#include <memory>

#include "base/interface.hpp"
#include "log/board.hpp"
#include "log/store.hpp"

namespace xatm::detail {

/// Which of a job's processes are alive. Thread-safe.
class Membership : public Interface {
 public:
  struct Lease {
    Owner owner;
    std::unique_ptr<LifeLock> lock;
  };
  /// Takes the next epoch. It counts as alive for as long as the lease's lock exists.
  [[nodiscard]] virtual Lease open_epoch() = 0;
  /// For an owner that leaves nothing to recover.
  [[nodiscard]] virtual WriteResult end_epoch(Epoch epoch) = 0;
  /// Inside a write: refuses new work if the owner's epoch has been closed or the log is full.
  virtual void admit(const Records& records, Epoch owner) const = 0;

  [[nodiscard]] virtual bool is_alive(Epoch epoch) const = 0;
  /// Whether an owner that was taken for dead may only have been paused or cut off.
  [[nodiscard]] virtual bool dead_can_return() const = 0;

  /// It must not outlive the log.
  [[nodiscard]] virtual std::unique_ptr<Board> open_board(Board::Topic topic, Epoch own) = 0;
};

}  // namespace xatm::detail
