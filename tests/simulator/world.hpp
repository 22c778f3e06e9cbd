#pragma once

#include <list>

#include "job/transaction_table.hpp"
#include "simulator/checker.hpp"
#include "simulator/scheduler.hpp"

namespace xatm::simulator {

/// A job with a Manager, or an `xatm recover`, which has no owner.
struct Process {
  int pid = 0;
  std::optional<Owner> owner{};
  bool holds_epoch_lock = false;
  bool dying = false;
  std::uint64_t paused_until = 0;
  WriteCount acknowledged{};
  TransactionTable in_flight{};
  std::set<DatabaseId> enrolled{};
  std::set<std::pair<DatabaseId, SessionId>> connections{};
  std::set<std::pair<DatabaseId, SessionId>> discarded{};
  std::vector<std::function<void(Contents&)>> deferred{};
  Threads threads{};
};

/// Everything in one schedule, and what a process can do to it in one step.
class World {
 public:
  World(std::uint64_t seed, Tracing tracing, Tally& tally);

  /// Work under faults, and then recovery without them.
  /// @throws BrokenPromise
  void run();

  [[nodiscard]] Server& server(DatabaseId id) { return servers.at(raw(id)); }
  [[nodiscard]] Server& commit_point() { return servers.front(); }
  /// Whether one query gets its answer.
  [[nodiscard]] bool reaches(const Server& target);
  [[nodiscard]] bool reaches_log() { return kind == LogKind::local || reaches(commit_point()); }

  LogResult write_log(Process& process, const Edit& edit);
  /// A count that the log has durably reached, as far as the process knows.
  [[nodiscard]] WriteCount known_writes(const Process& process) const;
  [[nodiscard]] bool is_alive(Epoch epoch) const;

  SessionId connect(Process& process, Server& target, std::optional<Owner> tag);
  void hang_up(Process& process, Server& target, SessionId session);
  /// Across a network that may lose it, delay it or lose its reply. The connection is then closed.
  [[nodiscard]] std::shared_ptr<Call> send(Process& process, SessionId session, Verb verb,
                                           const Xid& xid);

  Story story;
  const LogKind kind;
  LogFile log;
  std::deque<Server> servers;
  Checker checker;
  const Process* recovery_lock = nullptr;

 private:
  Process& new_process();
  void kill(Process& process);
  void kill_all();
  /// Returns false if nothing is left to happen.
  bool step();
  void strike_processes();
  void strike_servers();
  void strike_log();
  [[nodiscard]] bool is_witnessed_as_older(const LogState& older) const;
  void run_to_rest();
  void recover_thrice();

  std::list<Process> processes_;
  int last_pid_ = 0;
};

/// A Manager's life: start-up, a few transactions on two threads, and background recovery.
Steps run_job(World& world, Process& process);
/// One transaction.
Steps transact(World& world, Process& process);
/// One pass of recovery. It goes well if it could compare the log with a database, and trusts it.
Steps recover(World& world, Process& process);

}  // namespace xatm::simulator
