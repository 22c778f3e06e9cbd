// The job of the crash tables: CONFIG FROM TO NAME CREDIT makes one payment, and without CREDIT
// it only resumes what others have left.

#include <vector>

#include "flex/runs/payments.hpp"
#include "flex/support/crash_job.hpp"

namespace xatm::test {
namespace {

void work(const std::vector<std::string>& words) {
  Manager manager{Config::load(words.at(0))};
  const bool resumes = words.size() == 4;
  if (resumes) {
    await_start();
  }
  flex::Definitions definitions = payments(words.at(1), words.at(2));
  if (words.at(3) == "saga") {
    definitions.retry.attempts = 2;  // each that fails is two more steps to crash at
  }
  flex::Runner runner{manager, definitions};
  if (!resumes) {
    runner.reconcile({});
    const int number = await_start();
    const flex::Outcome outcome =
        runner.run(words.at(3), payment(number, words.at(4)), {.once = std::to_string(number)});
    tell(std::to_string(static_cast<int>(outcome.state)));
  }
  runner.reconcile(std::chrono::seconds{20});
  end_job();
}

}  // namespace
}  // namespace xatm::test

int main(int argc, char** argv) {
  return xatm::test::job_main([&] { xatm::test::work({argv + 1, argv + argc}); });
}
