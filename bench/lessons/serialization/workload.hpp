#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <xatm/manager.hpp>

#include "contestants/contestant.hpp"
#include "harness/keys.hpp"

namespace xatm::bench::serialization {

/// Where clients use the same accounts. Anywhere else, each has accounts of its own.
enum class Sharing : std::uint8_t { nowhere, mysql, postgres };

/// What the clients of one turn have lost to conflicts.
struct Losses {
  std::atomic<std::uint64_t> attempts = 0;  ///< Transactions, or local ones, that were rolled back.
  std::atomic<std::uint64_t> deadlocks = 0;  ///< Those of them that a deadlock ended.
  std::atomic<double> milliseconds = 0;      ///< In those attempts, and the pauses after them.
};

/// The transfer, with the read that isolation levels differ about: on each server it first reads
/// the account together with another, as a check of a joint limit would. Thread-safe.
class CheckedTransfers {
 public:
  /// The bank must outlive it, and have `accounts_each` accounts for each client. Those of the
  /// first are the ones that may be shared.
  CheckedTransfers(Bank& bank, std::int64_t accounts_each);

  struct Terms {
    Pattern pattern = Pattern::xa;  ///< Or local.
    Isolation isolation = Isolation::read_committed;
    Sharing sharing = Sharing::nowhere;
  };
  Reply transfer(const Terms& terms, std::size_t client, Random& random, Losses& losses);

 private:
  struct Visit {
    const Leg* leg = nullptr;
    std::int64_t account = 0;
    std::int64_t other_account = 0;
  };

  [[nodiscard]] Visit draw(const Leg& leg, Sharing sharing, std::size_t client,
                           Random& random) const;
  void make(const Visit& visit, std::int64_t cents, Transaction& tx) const;
  /// False if conflicts outlasted the library's retries.
  bool commit(Isolation isolation, Losses& losses, const Manager::Work& work);

  Bank& bank_;
  std::int64_t accounts_each_;
  Keys keys_;
  Manager manager_;
};

}  // namespace xatm::bench::serialization
