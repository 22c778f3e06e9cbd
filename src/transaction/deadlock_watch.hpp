#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "base/periodic.hpp"
#include "job/job.hpp"
#include "job/transaction_table.hpp"
#include "log/membership.hpp"
#include "transaction/activity_post.hpp"
#include "transaction/cancellation.hpp"

namespace xatm::detail {

/// Finds cycles of waits that span databases, among all the job's processes, and cuts those of this
/// process's transactions that lose one. It asks the servers nothing until transactions are waiting
/// on two different databases. As it looks at them all anyway, it also posts them for operators.
class DeadlockWatch {
 public:
  /// `after_cut` is called on the watch's thread.
  DeadlockWatch(Job& job, Membership& members, Epoch own, const Meter& meter,
                const TransactionTable& transactions, std::function<void()> after_cut);

  void add(Cancellation& cancellation);
  void remove(Cancellation& cancellation);

 private:
  [[nodiscard]] Millis tick();
  void examine(const std::vector<Waiter>& own);
  [[nodiscard]] std::vector<WaitEdge> read_edges(const std::set<DatabaseId>& databases);
  void sacrifice(const Waiter& victim, const std::vector<Waiter>& others);

  Job& job_;
  const TransactionTable& transactions_;
  std::function<void()> after_cut_;
  std::unique_ptr<Board> board_;
  Epoch own_;
  ActivityPost activity_;
  /// The cycles that the last tick saw, each with its victim last.
  std::vector<std::vector<Waiter>> suspected_;

  std::mutex mutex_;
  std::vector<Cancellation*> cancellations_;
  bool used_ = false;  ///< Since the last tick.
  bool dormant_ = true;

  Periodic thread_;
};

}  // namespace xatm::detail
