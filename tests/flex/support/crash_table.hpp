#pragma once

#include <functional>
#include <string>

#include "support/rig.hpp"

namespace xatm::test {

/// One run of a crash table's job.
struct Crash {
  int number = 0;       ///< The job was given it. No two runs in a process have the same.
  std::string told;     ///< What the job last passed to tell(); empty if it did not get that far.
  bool killed = false;  ///< Otherwise it lost a message, a reply or a log write, and lived.
};

/// A job that is written with crash_job.hpp, and what to do around each run of it.
struct CrashTable {
  /// The job's command line.
  Arguments command{};
  /// Optional: sets the scene, once the job is ready and before it starts on `number`.
  std::function<void(int number)> prepare{};
  /// With the job gone and no fault set: resumes the work, and asserts what the databases hold.
  std::function<void(const Crash&)> check{};
  /// Leaves out the writes to the log, and by default the servers' deaths, if a table that
  /// differs only in its servers has them.
  bool databases_only = false;
};

/// Runs the job once for each durable step that it takes after await_start(): every write to the
/// log and every commit on "orders" and "ledger". Before and after each, the job is killed; and in
/// further runs the step, or the news of it, is lost while the job lives. The steps are found by
/// counting up until the job finishes without reaching one. Stops at the first failure.
/// Each database server is also killed and restarted under the job: at one commit, or with
/// XATM_KILL_SERVERS_EVERYWHERE set, before and after each. Returns how many other faults struck.
int crash_everywhere(Rig& rig, const CrashTable& table);

}  // namespace xatm::test
