#include <atomic>
#include <future>
#include <xatm/flex/undo.hpp>

#include "harness/stop.hpp"
#include "lessons/anomalies/scripts.hpp"

namespace xatm::bench::anomalies {
namespace {

void undo_from_image_alone(Stage& stage) {
  std::int64_t before_image = 0;
  stage.alone(Purse::payer, [&](Branch& branch) {
    before_image = stage.read(branch, Purse::payer);
    stage.add(branch, Purse::payer, -large_payment);
  });
  stage.add_alone(Purse::payer, small_payment);
  stage.alone(Purse::payer, [&](Branch& branch) {
    stage.add(branch, Purse::payer, before_image - stage.read(branch, Purse::payer));
  });
}

void undo_under_global_lock(Stage& stage) {
  const std::string resource = home(Purse::payer);
  flex::UndoLog undo{stage.manager()};
  undo.enrol(resource, stage.table());

  std::atomic<bool> deposit_was_tried = false;
  const auto deposit = [&](Branch& branch) {
    try {
      stage.add(branch, Purse::payer, small_payment);
    } catch (const Error&) {
      deposit_was_tried = true;  // it has met the lock, and local() will call it again
      throw;
    }
    deposit_was_tried = true;
  };
  std::future<void> depositor;
  const flex::Outcome outcome = undo.run([&](flex::UndoRun& run) {
    run.branch(resource, [&](Branch& branch) { stage.add(branch, Purse::payer, -large_payment); });
    depositor = std::async(std::launch::async, [&] { undo.local(resource, deposit); });
    await("the deposit to be tried", [&] { return deposit_was_tried.load(); });
    throw ScriptedFailure{};
  });
  insist(outcome.reason == ScriptedFailure{}.what(), "the run gets as far as its rollback");
  depositor.get();
  undo.withdraw(resource, stage.table());
}

}  // namespace

void dirty_write(Stage& stage, Fix fix) {
  if (fix == Fix::on) {
    undo_under_global_lock(stage);
  } else {
    undo_from_image_alone(stage);
  }
}

}  // namespace xatm::bench::anomalies
