#include "flex/workflow/stepper.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <exception>
#include <xatm/error.hpp>

#include "log/value_codec.hpp"

namespace xatm::detail {

Stepper::Stepper(Barriers& barriers, const TxId& id, const StoredRun& run)
    : barriers_{barriers},
      id_{id},
      run_{run},
      id_text_{to_string(id)},
      payload_{decode_values(run.payload)} {}

Barrier& Stepper::barrier(Index step) const { return barriers_.at(run_.steps[step].resource); }

BarrierKey Stepper::key(Index step) const { return {id_, step, run_.steps[step].name, run_.owner}; }

Barrier::Work Stepper::work(const flex::Action& action) const {
  return [this, &action](Branch& branch) {
    hide_row_count(branch);
    called_action_ = true;
    action(branch, {id_text_, payload_});
  };
}

void Stepper::on_step(Index step, const std::function<void()>& body) const {
  const auto fault = [&] {
    return fmt::format("step '{}' on '{}': {}", run_.steps[step].name, run_.steps[step].resource,
                       current_fault());
  };
  called_action_ = false;
  try {
    body();
  } catch (const RunRefused&) {
    throw;
  } catch (const RunStuck&) {
    throw RunStuck{fault()};
  } catch (const Mixed&) {
    throw RunStuck{fault()};  // the barrier no longer tells what the step has done
  } catch (const Error& error) {
    // An action may break its own connection, time after time. Then its database is still there.
    if (called_action_ ? is_out_of_service(error) && !barrier(step).is_available()
                       : !error.transient()) {
      throw RunOutage{fault()};
    }
    throw std::runtime_error{fault()};
  } catch (...) {
    throw std::runtime_error{fault()};
  }
}

void Stepper::on_steps_below(Index end, const std::function<void(Index)>& body) const {
  std::exception_ptr first;
  std::exception_ptr outage;
  std::vector<std::string> hopeless;
  for (Index step = 0; step < end; ++step) {
    try {
      on_step(step, [&] { body(step); });
    } catch (const RunStuck& stuck) {
      hopeless.emplace_back(stuck.what());
    } catch (const RunOutage&) {
      outage = std::current_exception();
    } catch (const std::exception&) {
      first = first ? first : std::current_exception();
    }
  }
  if (!hopeless.empty()) {
    throw RunStuck{fmt::format("{}", fmt::join(hopeless, "; "))};
  }
  if (first || outage) {
    std::rethrow_exception(first ? first : outage);
  }
}

RunEnd Stepper::advance(const flex::Saga& saga) {
  for (Index step = 0; step < count(); ++step) {
    on_step(step, [&] {
      try {
        if (barrier(step).apply(key(step), work(saga.steps[step].action)) ==
            Barrier::Passage::barred) {
          throw RunStuck{"the database has undone it, though the log says that the run goes on"};
        }
      } catch (const flex::Refused& refusal) {
        if (saga.recovery == flex::Saga::Recovery::forward) {
          throw;
        }
        // The action was called, so its barrier row was new: neither this step nor any later one
        // has ever committed.
        throw RunRefused{refusal.what(), step};
      }
    });
  }
  return RunEnd::done;
}

RunEnd Stepper::compensate(const flex::Saga& saga) {
  const Index last = count() - 1;
  if (!run_.reached) {
    // COMMIT POINT. A saga is done once its last step has committed, and faults prove nothing: its
    // reply may have been lost, or the caller told "done" just before a crash undid the deletion of
    // the record. Only when that step is barred may the others be compensated.
    auto passage = Barrier::Passage::applied;
    on_step(last, [&] { passage = barrier(last).bar(key(last)); });
    if (passage == Barrier::Passage::applied) {
      return RunEnd::done;
    }
  }
  for (Index step = run_.reached.value_or(last); step-- > 0;) {
    on_step(step, [&] {
      if (!saga.steps[step].compensate) {
        throw RunStuck{"it must be compensated, but no longer has a compensation"};
      }
      barrier(step).undo(key(step), work(saga.steps[step].compensate));
    });
  }
  return RunEnd::undone;
}

std::optional<TurnBack> Stepper::reserve(const flex::Tcc& tcc) {
  for (Index step = 0; step < count(); ++step) {
    // The try is cut at the deadline, or its locks would keep its own cancel waiting.
    const Millis left = std::chrono::ceil<Millis>(run_.deadline.value() - wall_time());
    try {
      on_step(step, [&] {
        try {
          if (left <= Millis::zero() ||
              barrier(step).apply(key(step), work(tcc.steps[step].reserve), left) ==
                  Barrier::Passage::barred) {
            throw RunRefused{std::string{run_timed_out}, step};
          }
        } catch (const flex::Refused& refusal) {
          throw RunRefused{refusal.what(), step};
        }
      });
    } catch (const RunRefused& refusal) {
      return refusal.turn();
    } catch (const RunStuck& escape) {
      return TurnBack{"a try escaped its transaction", step + 1, escape.what()};
    } catch (const std::exception& fault) {
      return TurnBack{fault.what(), step + 1};  // it may have committed unheard
    }
  }
  return std::nullopt;
}

RunEnd Stepper::confirm(const flex::Tcc& tcc) {
  on_steps_below(count(), [&](Index step) {
    barrier(step).confirm(key(step), work(tcc.steps[step].confirm));
  });
  return RunEnd::done;
}

// In the order of the tries, so that what has been reserved is released before the cancel waits for
// a try that is stuck.
RunEnd Stepper::cancel(const flex::Tcc& tcc) {
  on_steps_below(run_.reached.value_or(count()),
                 [&](Index step) { barrier(step).undo(key(step), work(tcc.steps[step].cancel)); });
  return RunEnd::undone;
}

}  // namespace xatm::detail
