#include <fmt/chrono.h>
#include <sched.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <boost/algorithm/string/trim.hpp>
#include <fstream>
#include <xatm/manager.hpp>

#include "lessons/course.hpp"

namespace xatm::bench {
namespace {

#ifdef __OPTIMIZE__
constexpr const char* build_kind = "optimised";
#else
constexpr const char* build_kind = "NOT optimised";
#endif

std::string cpu_model() {
  std::ifstream file{"/proc/cpuinfo"};
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) {
      return boost::trim_copy(line.substr(line.find(':') + 1));
    }
  }
  return "an unnamed model";
}

}  // namespace

std::vector<report::Fact> machine_facts() {
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  struct sysinfo memory {};
  sysinfo(&memory);
  utsname system{};
  uname(&system);
  const double gibibytes = static_cast<double>(memory.totalram) * memory.mem_unit / (1U << 30U);
  return {{"started", fmt::format("{:%F %R} UTC", fmt::gmtime(std::time(nullptr)))},
          {"processors", fmt::format("{} of {}", CPU_COUNT(&cpus), cpu_model())},
          {"memory", fmt::format("{:.1f} GiB", gibibytes)},
          {"system", fmt::format("{} {} {}", system.sysname, system.release, system.machine)},
          {"xatm", fmt::format("{}, {}, by compiler {}", version(), build_kind, __VERSION__)}};
}

}  // namespace xatm::bench
