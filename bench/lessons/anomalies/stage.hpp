#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <xatm/manager.hpp>

#include "harness/bank.hpp"

namespace xatm::bench::anomalies {

/// A row that the scripts use. The payer's are on MySQL, and the others on PostgreSQL.
enum class Purse : std::uint8_t {
  payer,
  reserved,  ///< Set aside from the payer's money.
  payee,
  incoming,  ///< Announced to the payee, who cannot spend it yet.
  cache,
  audit,
  markers,
};

/// All other purses open empty.
inline constexpr std::int64_t payer_opening_cents = 100;

/// The resource that holds it.
[[nodiscard]] std::string home(Purse purse);
/// For the report.
[[nodiscard]] std::string_view name(Purse purse);

/// Where one script is played, once: a new job, and a table of purses in each database.
class Stage {
 public:
  /// `servers` must outlive it.
  explicit Stage(const Servers& servers);

  [[nodiscard]] const Bank& bank() const { return bank_; }
  [[nodiscard]] const std::string& table() const { return table_; }
  [[nodiscard]] Manager& manager() { return manager_; }

  /// These four are thread-safe. `branch` must be on the purse's home.
  [[nodiscard]] std::int64_t read(const Branch& branch, Purse purse) const;
  void add(const Branch& branch, Purse purse, std::int64_t cents) const;
  /// A local transaction on the purse's home.
  void alone(Purse purse, const std::function<void(Branch&)>& work);
  void add_alone(Purse purse, std::int64_t cents);

  /// What is committed, as a session that shares no code with the library sees it.
  [[nodiscard]] std::int64_t holds(Purse purse);

 private:
  [[nodiscard]] std::string select_sql(Purse purse) const;
  Session& session_at_home(Purse purse);

  Bank bank_;
  std::string table_;
  Session mysql_;
  Session postgres_;
  Manager manager_;
};

/// The failure that a script calls for.
class ScriptedFailure : public std::runtime_error {
 public:
  ScriptedFailure() : std::runtime_error{"the script fails here"} {}
};

/// @throws std::runtime_error  unless the script's `step` has happened.
void insist(bool happened, std::string_view step);

}  // namespace xatm::bench::anomalies
