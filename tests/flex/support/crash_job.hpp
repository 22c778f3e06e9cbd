#pragma once

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>

#include "support/job/log_fault.hpp"
#include "support/job/main.hpp"

// The job's side of crash_table.hpp. Build the executable with add_crash_job():
//
//   int main(int, char** argv) {
//     return job_main([&] {
//       Manager manager{Config::load(argv[1])};
//       const int number = await_start();
//       tell(do_the_work(manager, number));
//       end_job();
//     });
//   }

namespace xatm::test {

/// Ends the set-up: faults strike only after this. Returns the run's number.
inline int await_start() {
  std::puts("ready");
  int number = 0;
  int nth = 0;
  int moment = 0;
  int harm = 0;
  std::cin >> number >> nth >> moment >> harm;
  if (nth > 0) {
    inject_log_fault(
        {LogCall::meta_write, static_cast<Moment>(moment), static_cast<Harm>(harm), nth});
  }
  return number;
}

/// Reports one line, which the table's check gets as Crash::told.
inline void tell(const std::string& what) { std::printf("told %s\n", what.c_str()); }

/// Exits without closing the Manager, whose last writes the core's own crash tests cover.
[[noreturn]] inline void end_job() { std::_Exit(0); }

}  // namespace xatm::test
