#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <xatm/manager.hpp>

#include "harness/bank.hpp"
#include "harness/load.hpp"

namespace xatm::bench::serialization {

struct Level {
  enum class Sessions : std::uint8_t { as_found, serializable };

  const char* name;
  const char* label;
  Isolation isolation;
  Sessions sessions = Sessions::as_found;  ///< What Isolation::server_default comes to.
};
inline constexpr Level by_default{"default", "The default level", Isolation::server_default};
inline constexpr Level read_committed{"read_committed", "Read committed",
                                      Isolation::read_committed};
inline constexpr Level per_server{"per_server", "The servers' own SERIALIZABLE",
                                  Isolation::server_default, Level::Sessions::serializable};
inline constexpr Level strict{"strict", "Exclusive lock (strict)", Isolation::strict};
inline constexpr Level serializable{"serializable", "Parallel (serializable)",
                                    Isolation::serializable};

/// Room for the witnesses, recovery and the bank's own sessions.
inline constexpr std::size_t spare_connections = 16;

/// A level under one condition, as an entrant's name: "strict/hot".
std::string case_name(const Level& level, const std::string& condition);

/// Runs a bank's transactions at any level, and counts what they lose to conflicts. It keeps up to
/// two connections to each server for each client.
class Teller {
 public:
  /// The bank must outlive it.
  explicit Teller(Bank& bank);

  /// False if conflicts outlasted the library's retries. Thread-safe.
  bool commit(const Level& level, const Manager::Work& work, const Strings& read_only = {});
  /// One UPDATE on each server. Thread-safe.
  Reply transfer(const Level& level, const Transfer& transfer);

  /// Drives an operation that commits at `level`, and checks the bank's invariant. To the load's
  /// own counters it adds these, for each 100 commits: serialization_failures, deadlocks and
  /// fallbacks.
  Figures take_turn(const Level& level, const ClosedLoop& load, const Operation& operation);

 private:
  [[nodiscard]] Manager& manager(const Level& level);

  Bank& bank_;
  Manager as_found_;
  Manager serializable_sessions_;
  std::atomic<std::uint64_t> deadlocks_ = 0;
};

}  // namespace xatm::bench::serialization
