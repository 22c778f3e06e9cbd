#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>
#include <xatm/config.hpp>

#include "harness/bank.hpp"
#include "harness/clock.hpp"
#include "report/model.hpp"

// Global transactions that a Contestant does not make: of several transfers, or in reverse order.
namespace xatm::bench {

enum class FirstLeg : std::uint8_t { debit, credit };

/// Transfers that are made one after another, on a bank of two databases.
struct Errand {
  std::vector<Transfer> transfers{};
  FirstLeg first = FirstLeg::debit;
  Milliseconds pause_before_each{};
  Milliseconds pause_between_legs{};
};

/// Makes each errand one global transaction, or for local one commit to a leg. Thread-safe.
class ErrandRunner {
 public:
  /// `pattern` is not one of messages. `lengths` lists how many transfers an errand may have, since
  /// sagas and TCCs are defined beforehand. The bank must outlive it; `job` need not be the bank's.
  /// For undo it enrols the accounts, and leaves them so.
  ErrandRunner(report::Pattern pattern, Bank& bank, const Config& job,
               const std::vector<std::size_t>& lengths);
  ErrandRunner(const ErrandRunner&) = delete;
  ErrandRunner& operator=(const ErrandRunner&) = delete;
  ErrandRunner(ErrandRunner&&) = delete;
  ErrandRunner& operator=(ErrandRunner&&) = delete;
  ~ErrandRunner();

  /// Returns once it has taken effect and is recorded with the bank, with the number of times that
  /// it was rolled back and begun again. Under undo, errands are begun again one at a time.
  /// @throws std::exception  if the job's `max_attempts` were not enough.
  std::size_t run(const Errand& errand);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace xatm::bench
