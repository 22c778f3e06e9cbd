#include "harness/cpu.hpp"

#include <sched.h>

#include <fstream>
#include <sstream>
#include <string>

namespace xatm::bench {

CpuMeter::Ticks CpuMeter::read() {
  // The columns are user, nice, system, idle, iowait, irq, softirq and steal.
  constexpr int columns = 8;
  constexpr int idle = 3;
  constexpr int iowait = 4;

  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  Ticks ticks;
  std::ifstream stat{"/proc/stat"};
  for (std::string line; std::getline(stat, line) && line.starts_with("cpu");) {
    std::istringstream fields{line.substr(3)};
    std::size_t cpu = 0;
    if (line.starts_with("cpu ") || !(fields >> cpu) || !CPU_ISSET(cpu, &allowed)) {
      continue;
    }
    std::uint64_t count = 0;
    for (int column = 0; column < columns && fields >> count; ++column) {
      ticks.all += count;
      ticks.idle += column == idle || column == iowait ? count : 0;
    }
  }
  return ticks;
}

double CpuMeter::busy_share() const {
  const Ticks now = read();
  const double all = static_cast<double>(now.all) - static_cast<double>(start_.all);
  const double idle = static_cast<double>(now.idle) - static_cast<double>(start_.idle);
  return all > 0 ? 1 - idle / all : 0;
}

}  // namespace xatm::bench
