#include "lessons/kit/errand.hpp"

#include <fmt/format.h>

#include <mutex>
#include <optional>
#include <stdexcept>
#include <xatm/flex/runner.hpp>
#include <xatm/flex/undo.hpp>
#include <xatm/manager.hpp>

#include "harness/stop.hpp"
#include "lessons/kit/errand_steps.hpp"

namespace xatm::bench {

using report::Pattern;

class ErrandRunner::State {
 public:
  State(Pattern pattern, Bank& bank, const Config& job, const std::vector<std::size_t>& lengths)
      : pattern_{pattern}, bank_{bank}, max_attempts_{job.max_attempts}, manager_{job} {
    if (pattern == Pattern::saga || pattern == Pattern::tcc) {
      runner_.emplace(manager_, define_errands(pattern, bank, lengths));
    } else if (pattern == Pattern::undo) {
      undo_.emplace(manager_);
      for (const Leg& leg : bank.legs()) {
        undo_->enrol(leg.resource, bank.accounts_table());
      }
    } else if (pattern != Pattern::xa && pattern != Pattern::local) {
      throw std::invalid_argument{"messages cannot make an errand one transaction"};
    }
  }

  std::size_t run(const Errand& errand) {
    const std::vector<Move> moves = moves_of(errand, bank_);
    std::size_t attempts = 1;
    if (pattern_ == Pattern::local) {
      run_local(moves);
    } else if (pattern_ == Pattern::xa) {
      attempts = run_xa(moves);
    } else {
      attempts = repeat_until_done([&] {
        return undo_ ? run_undo(moves)
                     : runner_->run(definition_name(errand.transfers.size(), errand.first),
                                    payload_of(moves));
      });
    }
    for (const Transfer& transfer : errand.transfers) {
      bank_.record(transfer);
    }
    return attempts - 1;
  }

 private:
  static void make(const Move& move, const Branch& branch) {
    branch.exec(move.leg->sql, move.cents, move.account);
  }

  void run_local(const std::vector<Move>& moves) {
    for (const Move& move : moves) {
      pause_for(move.pause);
      manager_.run([&](Transaction& tx) { make(move, tx.on(move.leg->resource)); });
    }
  }

  std::size_t run_xa(const std::vector<Move>& moves) {
    std::size_t attempts = 0;
    manager_.run([&](Transaction& tx) {
      throw_if_stopped();
      ++attempts;
      for (const Move& move : moves) {
        pause_for(move.pause);
        make(move, tx.on(move.leg->resource));
      }
    });
    return attempts;
  }

  flex::Outcome run_undo(const std::vector<Move>& moves) {
    return undo_->run([&](flex::UndoRun& run) {
      for (const Move& move : moves) {
        pause_for(move.pause);
        run.branch(move.leg->resource, [&](Branch& branch) { make(move, branch); });
      }
    });
  }

  /// Unlike Manager::run(), xatm::flex leaves it to the caller to begin again.
  template <class Attempt>
  std::size_t repeat_until_done(const Attempt& attempt) {
    std::unique_lock turn{repeating_, std::defer_lock};
    for (std::size_t attempts = 1;; ++attempts) {
      const flex::Outcome outcome = attempt();
      if (outcome.done()) {
        return attempts;
      }
      if (outcome.state != flex::Outcome::State::undone || attempts == max_attempts_) {
        throw std::runtime_error{fmt::format("{} run {} did not take effect: {}",
                                             report::name(pattern_), outcome.id, outcome.reason)};
      }
      // Begun again at once, it would take back its rows before the run that waits for them had
      // looked. And two that were undone together would meet again.
      if (!turn) {
        turn.lock();
      }
      pause_for(longer_than_a_waiter_sleeps);
      throw_if_stopped();
    }
  }

  static constexpr Milliseconds longer_than_a_waiter_sleeps{60};

  std::mutex repeating_;
  Pattern pattern_;
  Bank& bank_;
  std::size_t max_attempts_;
  Manager manager_;
  std::optional<flex::Runner> runner_;
  std::optional<flex::UndoLog> undo_;
};

ErrandRunner::ErrandRunner(Pattern pattern, Bank& bank, const Config& job,
                           const std::vector<std::size_t>& lengths)
    : state_{std::make_unique<State>(pattern, bank, job, lengths)} {}

ErrandRunner::~ErrandRunner() = default;

std::size_t ErrandRunner::run(const Errand& errand) { return state_->run(errand); }

}  // namespace xatm::bench
