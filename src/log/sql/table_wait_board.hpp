#pragma once

#include "log/log.hpp"

namespace xatm::detail {

/// A record for each process, in a hosted log.
class TableWaitBoard final : public WaitBoard {
 public:
  TableWaitBoard(Log& log, Epoch own) : log_{log}, own_{own} {}
  ~TableWaitBoard() override;

  void post(const std::vector<Waiter>& waiters) override;
  [[nodiscard]] std::vector<Waiter> others() const override;

 private:
  void withdraw(Epoch epoch) const;

  Log& log_;
  Epoch own_;
  std::vector<Waiter> posted_;
};

}  // namespace xatm::detail
