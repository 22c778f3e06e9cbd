#include "transaction/insert_at_once.hpp"

#include <algorithm>

#include "base/threads.hpp"

namespace xatm::detail {

void insert_at_once(TransactionState& transaction, const std::vector<Destination>& tables,
                    std::span<const Values> rows) {
  struct Lane {
    BranchState* branch;
    std::exception_ptr thrown{};
    std::optional<Thread> thread{};
  };
  const Uncancellable whole;
  const auto run = [&](Lane& lane) {
    try {
      for (const Destination& table : tables) {
        if (table.resource == lane.branch->pool.name()) {
          as_sql(*lane.branch->connection).insert(table.table, table.columns, rows);
        }
      }
    } catch (...) {
      lane.thrown = std::current_exception();
    }
  };
  std::deque<Lane> lanes;
  for (const Destination& table : tables) {
    BranchState& branch = transaction.on(table.resource);
    branch.attempt([](SqlConnection& /*usable*/) {});
    if (std::ranges::count(lanes, &branch, &Lane::branch) == 0) {
      lanes.push_back({&branch});
    }
  }
  try {
    for (std::size_t index = 1; index < lanes.size(); ++index) {
      lanes[index].thread.emplace([&run, &lane = lanes[index]] { run(lane); });
    }
  } catch (const std::exception& error) {
    transaction.doom({Errc::limit, error.what(), "check the process's limit on threads"});
    throw;
  }
  // Each is awaited as a statement of its branch, so that the deadlock watch sees where it waits.
  for (Lane& lane : lanes) {
    lane.branch->attempt([&](SqlConnection& /*connection*/) {
      lane.thread ? lane.thread->join() : run(lane);
      try {
        if (lane.thrown) {
          std::rethrow_exception(lane.thrown);
        }
      } catch (const Error& error) {
        throw transaction.fail(error);  // of no one branch, since the others may be half done
      }
    });
  }
}

}  // namespace xatm::detail
