#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/text.hpp"
#include "simulator/world.hpp"

namespace xatm::simulator {
namespace {

constexpr const char* usage = R"(Usage: xatm_simulator COUNT [FIRST_SEED]   run that many schedules
       xatm_simulator --trace SEED         replay one, step by step
An even seed has a local log, and an odd one a log on a server.
)";

constexpr std::uint64_t seeds_per_child = 50;

/// In a child, since a simulated process that is killed never frees its memory.
bool passes(std::uint64_t first, std::uint64_t count, Tracing tracing, Tally& tally) {
  static_cast<void>(std::fflush(stdout));
  if (::fork() == 0) {
    for (tally.seed = first; tally.seed - first < count; ++tally.seed) {
      World{tally.seed, tracing, tally}.run();
    }
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): it has one thread.
  }
  int status = 1;
  ::wait(&status);
  if (status != 0) {
    fmt::print("FAILED with seed {0}. See it with: xatm_simulator --trace {0}\n", tally.seed);
  }
  return status == 0;
}

/// Returns whether none is 0.
template <class Enum>
bool print_counts(const char* heading, const Counts<Enum>& counts) {
  fmt::print("{}:\n", heading);
  for (std::size_t index = 0; index < counts.size(); ++index) {
    fmt::print("  {:28}{:>12}{}\n", name(static_cast<Enum>(index)), counts.at(index),
               counts.at(index) == 0 ? "  NEVER REACHED" : "");
  }
  return std::ranges::count(counts, 0U) == 0;
}

bool run_many(std::uint64_t count, std::uint64_t first, Tally& tally) {
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t done = 0; done < count; done += seeds_per_child) {
    if (!passes(first + done, std::min(seeds_per_child, count - done), Tracing::off, tally)) {
      return false;
    }
  }
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  const bool every_fault = print_counts<Fault>("Faults", tally.faults);
  const bool every_state = print_counts<Sight>("States", tally.sights);
  fmt::print("{} schedules of {} steps in all kept the promises, at {:.0f} a second\n", count,
             tally.steps, static_cast<double>(count) / spent.count());
  return every_fault && every_state;
}

int run_program(const std::vector<std::string_view>& words) {
  const auto number = [&](std::size_t index) {
    return index < words.size() ? parse_number<std::uint64_t>(words[index]) : std::nullopt;
  };
  Tally& tally = *new (::mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Tally;
  if (words.size() == 2 && words[0] == "--trace" && number(1)) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    return passes(*number(1), 1, Tracing::on, tally) ? 0 : 1;
  }
  if (number(0) && (words.size() == 1 || (words.size() == 2 && number(1)))) {
    return run_many(*number(0), number(1).value_or(0), tally) ? 0 : 1;
  }
  fmt::print(stderr, "{}", usage);
  return 2;
}

}  // namespace
}  // namespace xatm::simulator

int main(int count, char** words) {
  return xatm::simulator::run_program({words + 1, words + count});
}
