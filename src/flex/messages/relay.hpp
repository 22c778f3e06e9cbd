#pragma once

#include <optional>

#include "base/periodic.hpp"
#include "flex/messages/sent.hpp"

namespace xatm::detail {

/// Moves one job's committed outbox rows to xatm_sent and to the broker, on a thread of its own.
///
/// A row becomes one message, however many relays run or crash: the broker holds a receipt for each
/// until its row is gone from both tables.
class Relay {
 public:
  Relay(const MessageContext& context, std::string owner);

  void wake() { thread_.wake(); }

 private:
  struct Batch {
    std::vector<Relayed> messages;
    bool has_more = false;
  };

  [[nodiscard]] Millis turn();
  /// Returns whether there is more to do at once.
  [[nodiscard]] bool move_batch();
  [[nodiscard]] Batch read_batch(const Branch& branch) const;
  /// Delays run from `now`, by the broker's clock.
  void move_rows(const Branch& branch, const Batch& batch, std::int64_t now) const;

  const MessageContext& context_;
  const std::string owner_;
  Outage outage_;
  Sent sent_;
  std::optional<std::int64_t> unsure_from_;  ///< Rows from here may be moved and not published.
  std::int64_t cursor_ = 0;
  std::size_t batch_rows_;
  Deadline not_before_{};
  Deadline next_rewind_{};
  Periodic thread_;
};

}  // namespace xatm::detail
