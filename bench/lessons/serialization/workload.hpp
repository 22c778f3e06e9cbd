#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "lessons/serialization/levels.hpp"

namespace xatm::bench::serialization {

/// What committed transactions did that no serial order of them could have done.
struct Anomalies {
  std::uint64_t audits = 0;
  std::uint64_t wrong_audits = 0;
  std::uint64_t invoices = 0;
  std::uint64_t duplicate_invoices = 0;

  [[nodiscard]] std::uint64_t count() const { return wrong_audits + duplicate_invoices; }
  Anomalies& operator+=(const Anomalies& more);
};

/// Transactions whose results show whether they were isolated. Each concerns one customer, who has
/// the account of that id on each server, and a last invoice number on each. Thread-safe.
class Customers {
 public:
  /// Both must outlive it. The bank's transfers must all be made through it.
  Customers(Bank& bank, Teller& teller);

  /// A transfer between the customer's two accounts, an audit or an invoice, with equal chances.
  Reply serve(const Level& level, std::int64_t customer, Random& random);

  /// Adds up the two accounts. The total is wrong if it sees half of a transfer.
  Reply audit(const Level& level, std::int64_t customer);
  /// Reads both last numbers, and stores the next on `resource`. Two that overlap get the same
  /// number: by write skew if they store it on different servers, and otherwise by a lost update.
  Reply invoice(const Level& level, std::int64_t customer, const std::string& resource);

  /// Those since the last call. Call it while nothing is under way.
  Anomalies take_anomalies();

 private:
  Teller& teller_;
  std::string accounts_table_;
  std::string invoices_table_;

  std::mutex mutex_;
  Anomalies anomalies_;
  std::set<std::pair<std::int64_t, std::int64_t>> issued_;  // customer and number
};

}  // namespace xatm::bench::serialization
