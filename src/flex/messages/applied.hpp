#pragma once

#include <cstdint>

#include "flex/messages/context.hpp"

namespace xatm::detail {

/// A delivery has no row, and the broker cannot confirm that it never had one.
class NotOpen : public std::exception {
 public:
  explicit NotOpen(Openness standing) : standing_{standing} {}
  [[nodiscard]] Openness standing() const { return standing_; }

 private:
  Openness standing_;
};

/// One queue's rows in xatm_applied. The first to insert a message's row settles what becomes of
/// it.
class Applied {
 public:
  enum class Verdict : std::uint8_t { applied, dropped };

  /// What it means that older data has a delivery open which has no row. A half message is then
  /// rightly dropped, since its row is kept for as long as it is on its way.
  enum class OlderData : bool { harmless, doubtful };

  Applied(const MessageContext& context, Queue queue, OlderData older_data);

  /// Returns whether this transaction is the first.
  /// @throws NotOpen  to roll back the row that was just inserted.
  [[nodiscard]] bool claim(const Branch& branch, const Delivery& delivery, Verdict verdict) const;
  /// The verdict of the one that was first. It may be relied on once the transaction has committed.
  [[nodiscard]] Verdict verdict(const Branch& branch, const Delivery& delivery) const;

 private:
  const MessageContext& context_;
  const Queue queue_;
  const std::string name_;
  const OlderData older_data_;
};

}  // namespace xatm::detail
