#include "log/sql/table_wait_board.hpp"

namespace xatm::detail {
namespace {

constexpr Table<Epoch, std::vector<Waiter>> posted_waits{'w'};

}  // namespace

TableWaitBoard::~TableWaitBoard() {
  if (!posted_.empty()) {
    withdraw(own_);
  }
}

void TableWaitBoard::withdraw(Epoch epoch) const {
  log_.defer([epoch](Records& records) { posted_waits.erase(records, epoch); });
}

void TableWaitBoard::post(const std::vector<Waiter>& waiters) {
  if (posted_ == waiters) {
    return;
  }
  log_.write([&](Records& records) {
    if (waiters.empty()) {
      posted_waits.erase(records, own_);
    } else {
      posted_waits.put(records, own_, waiters);
    }
  });
  posted_ = waiters;
}

std::vector<Waiter> TableWaitBoard::others() const {
  auto boards = log_.read([](const Records& records) { return posted_waits.all(records); });
  boards.erase(own_);
  std::vector<Waiter> all;
  for (const auto& [epoch, waiters] : boards) {
    if (log_.is_alive(epoch)) {
      all.insert(all.end(), waiters.begin(), waiters.end());
    } else {
      withdraw(epoch);
    }
  }
  return all;
}

}  // namespace xatm::detail
