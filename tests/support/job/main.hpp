#pragma once

#include <cstdio>
#include <exception>
#include <functional>

namespace xatm::test {

/// The body of a job's main(). If `body` throws, the job prints the error and exits with status 1.
inline int job_main(const std::function<void()>& body) {
  // A line that was printed must survive the kill that follows it.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}

}  // namespace xatm::test
