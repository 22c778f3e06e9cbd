#pragma once

#include <cstddef>
#include <string>
#include <vector>
#include <xatm/flex/runner.hpp>

#include "lessons/kit/errand.hpp"

// An errand as a list of single updates, and as the sagas and TCCs that make them.
namespace xatm::bench {

/// A pause, and then one account's update.
struct Move {
  Milliseconds pause{};
  const Leg* leg = nullptr;
  std::int64_t account = 0;
  std::int64_t cents = 0;
};

std::vector<Move> moves_of(const Errand& errand, const Bank& bank);

/// For pattern saga or tcc: a definition for each length and first leg.
flex::Definitions define_errands(report::Pattern pattern, const Bank& bank,
                                 const std::vector<std::size_t>& lengths);
std::string definition_name(std::size_t length, FirstLeg first);
Values payload_of(const std::vector<Move>& moves);

}  // namespace xatm::bench
