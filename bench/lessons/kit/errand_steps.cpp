#include "lessons/kit/errand_steps.hpp"

#include <fmt/format.h>

#include <chrono>

#include "contestants/tcc_phase.hpp"
#include "harness/stop.hpp"

namespace xatm::bench {
namespace {

constexpr std::size_t values_per_move = 3;

Move move_in(const flex::Call& call, const Leg& leg, std::size_t number) {
  const auto value = [&](std::size_t index) {
    return call.payload.at(number * values_per_move + index).as<std::int64_t>();
  };
  return {std::chrono::microseconds{value(0)}, &leg, value(1), value(2)};
}

// A step pauses inside its local transaction, but before that has locked any account.
flex::Saga::Step saga_step_of(const Bank& /*bank*/, const Leg& leg, std::size_t number) {
  const auto act = [&leg, number](Branch& branch, const flex::Call& call) {
    const Move move = move_in(call, leg, number);
    pause_for(move.pause);
    branch.exec(leg.sql, move.cents, move.account);
  };
  const auto compensate = [&leg, number](Branch& branch, const flex::Call& call) {
    const Move move = move_in(call, leg, number);
    branch.exec(leg.sql, -move.cents, move.account);
  };
  return {std::to_string(number), leg.resource, act, compensate};
}

flex::Tcc::Step tcc_step_of(const Bank& bank, const Leg& leg, std::size_t number) {
  const auto reserve = [&bank, &leg, number](Branch& branch, const flex::Call& call) {
    const Move move = move_in(call, leg, number);
    pause_for(move.pause);
    run_tcc_phase(TccPhase::reserve, bank, leg, branch, move.account, move.cents);
  };
  const auto ending = [&](TccPhase phase) {
    return [&bank, &leg, number, phase](Branch& branch, const flex::Call& call) {
      const Move move = move_in(call, leg, number);
      run_tcc_phase(phase, bank, leg, branch, move.account, move.cents);
    };
  };
  return {std::to_string(number), leg.resource, reserve, ending(TccPhase::confirm),
          ending(TccPhase::cancel)};
}

template <class Definition, class MakeStep>
std::vector<Definition> define_each(const Bank& bank, const std::vector<std::size_t>& lengths,
                                    const MakeStep& make_step) {
  std::vector<Definition> definitions;
  for (const std::size_t length : lengths) {
    for (const FirstLeg first : {FirstLeg::debit, FirstLeg::credit}) {
      Definition definition{.name = definition_name(length, first)};
      for (const Move& move : moves_of({std::vector<Transfer>(length), first}, bank)) {
        definition.steps.push_back(make_step(bank, *move.leg, definition.steps.size()));
      }
      definitions.push_back(std::move(definition));
    }
  }
  return definitions;
}

}  // namespace

std::vector<Move> moves_of(const Errand& errand, const Bank& bank) {
  const Leg& first = bank.legs().at(errand.first == FirstLeg::debit ? 0 : 1);
  const Leg& second = bank.legs().at(errand.first == FirstLeg::debit ? 1 : 0);
  std::vector<Move> moves;
  for (const Transfer& transfer : errand.transfers) {
    moves.push_back({errand.pause_before_each, &first, first.account(transfer), transfer.cents});
    moves.push_back({errand.pause_between_legs, &second, second.account(transfer), transfer.cents});
  }
  return moves;
}

flex::Definitions define_errands(report::Pattern pattern, const Bank& bank,
                                 const std::vector<std::size_t>& lengths) {
  if (pattern == report::Pattern::saga) {
    return {.sagas = define_each<flex::Saga>(bank, lengths, saga_step_of)};
  }
  return {.tccs = define_each<flex::Tcc>(bank, lengths, tcc_step_of)};
}

std::string definition_name(std::size_t length, FirstLeg first) {
  return fmt::format("{} transfers, {} first", length,
                     first == FirstLeg::debit ? "debit" : "credit");
}

Values payload_of(const std::vector<Move>& moves) {
  Values payload;
  for (const Move& move : moves) {
    payload.emplace_back(std::chrono::ceil<std::chrono::microseconds>(move.pause).count());
    payload.emplace_back(move.account);
    payload.emplace_back(move.cents);
  }
  return payload;
}

}  // namespace xatm::bench
