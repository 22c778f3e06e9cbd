#include <atomic>
#include <xatm/flex/runner.hpp>
#include <xatm/flex/undo.hpp>

#include "contestants/patterns.hpp"
#include "contestants/tcc_phase.hpp"

namespace xatm::bench {
namespace {

constexpr const char* run_name = "transfer";
/// Longer than any think time, or any wait behind other clients.
constexpr std::chrono::minutes run_timeout{10};

Values payload_of(const Transfer& transfer) { return {transfer.from, transfer.to, transfer.cents}; }

Transfer transfer_in(const flex::Call& call) {
  return {call.payload.at(0).as<std::int64_t>(), call.payload.at(1).as<std::int64_t>(),
          call.payload.at(2).as<std::int64_t>()};
}

class SagaContestant : public Contestant {
 public:
  using Contestant::Contestant;

  Reply transfer(const Transfer& transfer) override {
    return reply_for(runner_.run(run_name, payload_of(transfer)), transfer);
  }

 private:
  flex::Saga define() {
    flex::Saga saga{.name = run_name};
    for (const Leg& leg : bank().legs()) {
      const auto act = [this, &leg](Branch& branch, const flex::Call& call) {
        apply(leg, branch, transfer_in(call));
      };
      const auto compensate = [&leg](Branch& branch, const flex::Call& call) {
        const Transfer transfer = transfer_in(call);
        branch.exec(leg.sql, -transfer.cents, leg.account(transfer));
      };
      saga.steps.push_back({leg.resource, leg.resource, act, compensate});
    }
    return saga;
  }

  flex::Runner runner_{manager(), {.sagas = {define()}}};
};

class TccContestant : public Contestant {
 public:
  using Contestant::Contestant;

  Reply transfer(const Transfer& transfer) override {
    return reply_for(runner_.run(run_name, payload_of(transfer)), transfer);
  }

 private:
  [[nodiscard]] flex::Action action(const Leg& leg, TccPhase phase) const {
    return [this, &leg, phase](Branch& branch, const flex::Call& call) {
      const Transfer transfer = transfer_in(call);
      run_tcc_phase(phase, bank(), leg, branch, leg.account(transfer), transfer.cents);
    };
  }

  flex::Tcc define() {
    flex::Tcc tcc{.name = run_name, .timeout = run_timeout};
    for (const Leg& leg : bank().legs()) {
      const auto reserve = [this, &leg, set_aside = action(leg, TccPhase::reserve)](
                               Branch& branch, const flex::Call& call) {
        think_before(leg, transfer_in(call));
        set_aside(branch, call);
      };
      tcc.steps.push_back({.name = leg.resource,
                           .resource = leg.resource,
                           .reserve = reserve,
                           .confirm = action(leg, TccPhase::confirm),
                           .cancel = action(leg, TccPhase::cancel)});
    }
    return tcc;
  }

  flex::Runner runner_{manager(), {.tccs = {define()}}};
};

class UndoContestant : public Contestant {
 public:
  UndoContestant(Bank& its_bank, const ContestantOptions& its_options)
      : Contestant{its_bank, its_options} {
    for (const Leg& leg : bank().legs()) {
      undo_.enrol(leg.resource, bank().accounts_table());
    }
  }

  Reply transfer(const Transfer& transfer) override {
    const auto work = [&](flex::UndoRun& run) {
      for (const Leg& leg : bank().legs()) {
        bool again = false;
        run.branch(leg.resource, [&](Branch& branch) {
          retries_ += std::exchange(again, true) ? 1 : 0;
          apply(leg, branch, transfer);
        });
      }
    };
    return reply_for(undo_.run(work), transfer);
  }

  /// The Manager does not count a branch that is run again because it met a global lock.
  [[nodiscard]] std::uint64_t retries() const override { return retries_; }

 private:
  std::atomic<std::uint64_t> retries_ = 0;
  flex::UndoLog undo_{manager(), {.timeout = run_timeout}};
};

}  // namespace

std::unique_ptr<Contestant> make_saga_contestant(Bank& bank, const ContestantOptions& options) {
  return std::make_unique<SagaContestant>(bank, options);
}

std::unique_ptr<Contestant> make_tcc_contestant(Bank& bank, const ContestantOptions& options) {
  return std::make_unique<TccContestant>(bank, options);
}

std::unique_ptr<Contestant> make_undo_contestant(Bank& bank, const ContestantOptions& options) {
  return std::make_unique<UndoContestant>(bank, options);
}

}  // namespace xatm::bench
