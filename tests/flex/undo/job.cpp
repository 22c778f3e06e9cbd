#include <string_view>
#include <xatm/flex/undo.hpp>

#include "flex/support/crash_job.hpp"
#include "support/transfer.hpp"

// Usage: JOB CONFIG commit|abort

namespace xatm::test {
namespace {

/// Pays a cent from "orders" to "ledger".
void pay_by_undo_log(const flex::UndoRun& run, int number) {
  for (const int cents : {-1, 1}) {
    run.branch(cents < 0 ? "orders" : "ledger", [&](Branch& branch) {
      branch.exec(add_cents(number, cents));
      branch.exec(add_to_journal(number));
    });
  }
}

flex::Outcome commit_payment(flex::UndoLog& undo) {
  const int number = await_start();
  return undo.run([&](flex::UndoRun& run) { pay_by_undo_log(run, number); },
                  {.once = std::to_string(number)});
}

flex::Outcome abort_payment(flex::UndoLog& undo) {
  return undo.run([](flex::UndoRun& run) {
    pay_by_undo_log(run, 0);
    run.branch("orders", [](Branch& branch) { branch.exec(add_cents(0, -5)); });
    await_start();  // the steps before are the same as a commit's
    throw std::runtime_error{"changed my mind"};
  });
}

}  // namespace
}  // namespace xatm::test

int main(int /*count*/, char** arguments) {
  using namespace xatm;
  return test::job_main([&] {
    Manager manager{Config::load(arguments[1])};
    flex::UndoLog undo{manager};
    undo.reconcile(std::chrono::seconds{5});  // or its pruning would be counted among the steps
    const flex::Outcome outcome = std::string_view{arguments[2]} == "commit"
                                      ? test::commit_payment(undo)
                                      : test::abort_payment(undo);
    if (outcome.done() || outcome.state == flex::Outcome::State::undone) {
      test::tell(outcome.done() ? "done" : "undone");
    }
    test::end_job();
  });
}
