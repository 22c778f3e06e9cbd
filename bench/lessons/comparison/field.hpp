#pragma once

#include <deque>
#include <optional>
#include <string>

#include "contestants/rival.hpp"
#include "lessons/kit/context.hpp"

namespace xatm::bench::comparison {

/// Rivals that take turns, each on a bank of its own.
class Field {
 public:
  /// With a delay they go through proxies, where their lock holds can be measured.
  Field(Context& context, std::optional<Milliseconds> delay) : context_{context}, delay_{delay} {}

  void add(std::string name, const std::function<Rival(Bank&)>& connect);

  /// After a warm-up, in interleaved rounds. The counters are per_second, p99_ms, cpu_us and, with
  /// proxies, lock_hold_ms.
  Standings race(const std::string& name, const Stint& stint, std::size_t rounds);
  void set_delay(Milliseconds delay);

 private:
  struct Member {
    Member(const Servers& servers, const BankOptions& options) : bank{servers, options} {}
    Bank bank;
    std::string name;
    Rival rival;
  };

  Figures take_turn(Member& member, const Stint& stint);

  Context& context_;
  std::optional<Milliseconds> delay_;
  std::deque<Member> members_;
};

Figures figures_of(const Score& score);

}  // namespace xatm::bench::comparison
