#pragma once

#include <cstdint>
#include <memory>

#include "lessons/anomalies/catalogue.hpp"

namespace xatm::bench::anomalies {

/// Carries amounts from transactions on MySQL, through Redis, to a purse on PostgreSQL.
class Courier {
 public:
  /// Off: a bare Redis stream. On: flex::Outbox and flex::Consumer.
  static std::unique_ptr<Courier> to(Purse purse, Stage& stage, Fix fix);

  Courier() = default;
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  virtual ~Courier() = default;

  virtual void send(const Branch& branch, std::int64_t cents) = 0;
  /// Returns once the consumer has been handed all that is on its way.
  virtual void deliver_all() = 0;
  /// Has the broker deliver everything again, as it does when acknowledgements are lost.
  virtual void rewind() = 0;
};

}  // namespace xatm::bench::anomalies
