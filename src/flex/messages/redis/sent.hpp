#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "flex/messages/parked_deliveries.hpp"
#include "flex/messages/redis/streams.hpp"

namespace xatm::detail {

/// One sender's rows in xatm_sent: the messages that some group is not yet done with.
///
/// A sweep has four stages. It gives the broker back any group that it has lost; deletes the rows
/// that every group is done with; sends again each row that has no receipt; and then vouches for
/// the receipts, which lets consumers prune. Any number may sweep at once, each from one thread.
class Sent {
 public:
  /// With `parked`, the rows are half messages': they have no payload, so a loss is reported there.
  Sent(const MessageContext& context, Streams& streams, std::string sender,
       const ParkedDeliveries* parked = nullptr);

  /// What the broker calls it.
  [[nodiscard]] const std::string& sender() const { return sender_; }

  /// Delays run from `now`, by the broker's clock.
  void keep(const Branch& branch, std::span<const Relayed> messages, std::int64_t now) const;
  /// Adds a half message's row, which has no payload. Thread-safe.
  void note(const Branch& branch, const std::string& id, const std::string& topic) const;

  /// Does a page of the sweep, if one is due, and returns the time until the next is.
  [[nodiscard]] Millis sweep();
  /// Publishes, in order, the rows beyond the broker's mark.
  void catch_up();

 private:
  enum class Stage : std::uint8_t { restore, release, resend, vouch };

  /// All rows up to `after` have had a receipt in that life of the broker's.
  struct Cursor {
    std::string life;
    RowKey after;
  };

  void restore_groups();
  /// These two return whether another page follows.
  [[nodiscard]] bool release_page();
  [[nodiscard]] bool resend_page(Cursor& cursor);
  /// These two return whether the broker's era lasted.
  [[nodiscard]] bool resend(std::span<const RowKey> keys, const Reading& reading) const;
  [[nodiscard]] bool report_lost(std::span<const Relayed> messages, const std::string& era) const;
  void erase(const Branch& branch, std::span<const RowKey> keys) const;

  const MessageContext& context_;
  Streams& streams_;
  const std::string sender_;
  const std::string name_;
  const ParkedDeliveries* parked_;

  Stage stage_ = Stage::restore;
  Reading began_;
  std::set<Queue> groups_;  ///< As in xatm_sent_group.
  std::string receipt_cursor_;
  Cursor row_cursor_;
  Millis::rep further_pages_ = 0;  ///< Of this sweep, after the first of each stage.
  Deadline next_{};
};

}  // namespace xatm::detail
