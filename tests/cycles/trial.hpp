#pragma once

#include <random>
#include <xatm/transaction.hpp>

#include "cycles/checker.hpp"
#include "support/rig.hpp"
#include "torture/board.hpp"

namespace xatm::test::cycles {

/// Jobs that append to lists in three databases, until they have made `commits` between them.
/// Isolation::server_default stands for each server's own SERIALIZABLE.
class Trial : public Rig {
 public:
  Trial(Isolation isolation, int commits, int seed);

  /// Throws if a job ends by itself, or if nothing commits any more.
  void await_commits(std::int64_t commits);
  void replace_a_job();
  /// Waits until the work is done and nothing is prepared. The jobs go on running.
  void await_idle();
  /// Ends the idle jobs, checks the whole history, and prints what it held.
  Findings judge();

 private:
  void start(std::optional<Child>& job);
  void collect(Child& job, int expected_status);

  Isolation isolation_;
  int commits_;
  std::mt19937 random_;
  std::shared_ptr<torture::Board> board_ = torture::map_board(directory() / "board");
  std::array<std::optional<Child>, torture::job_count> jobs_;
  std::string history_;
  std::map<std::string, int> tallies_;
};

}  // namespace xatm::test::cycles
