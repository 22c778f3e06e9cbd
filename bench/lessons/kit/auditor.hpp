#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <string>
#include <vector>

#include "harness/bank.hpp"
#include "harness/clock.hpp"

namespace xatm::bench {

/// A bank's first two databases, as plain sessions see them. It reads the credited side first,
/// takes no locks, and adds no delay. One thread uses it at a time.
class Books {
 public:
  explicit Books(const Bank& bank);

  /// How far the balances fall short of what the accounts opened with. Money that is reserved is in
  /// no balance.
  [[nodiscard]] std::int64_t missing_cents();
  [[nodiscard]] std::int64_t reserved_cents();
  /// How far the balances on MySQL have fallen.
  [[nodiscard]] std::int64_t debited_cents();

 private:
  [[nodiscard]] std::int64_t total(const std::string& column);

  std::string table_;
  std::int64_t opening_total_;  // of one database
  Session mysql_;
  Session postgres_;
};

struct Audit {
  Instant ended{};
  std::int64_t missing_cents = 0;
};

/// Audits again and again, on a thread of its own.
class Auditor {
 public:
  /// The first audit is made before this returns.
  Auditor(std::function<std::int64_t()> missing_cents, Milliseconds pause);
  ~Auditor() { stopping_ = true; }

  /// Makes a last audit, and returns them all in order. Throws what an audit threw.
  std::vector<Audit> finish();

 private:
  [[nodiscard]] Audit audit() const;

  std::function<std::int64_t()> missing_cents_;
  std::atomic<bool> stopping_ = false;
  std::future<std::vector<Audit>> audits_;  // last, since its destructor joins the thread
};

/// The lengths of the stretches in which audits were wrong, each from its first wrong audit to the
/// next right one, or to the last of all.
Durations wrong_stretches(const std::vector<Audit>& audits);

}  // namespace xatm::bench
