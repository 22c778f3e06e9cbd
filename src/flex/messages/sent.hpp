#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "flex/messages/context.hpp"

namespace xatm::detail {

/// One sender's rows in xatm_sent: the messages that some group is not yet done with.
///
/// A sweep has four stages. It gives the broker back any group that it has lost; deletes the rows
/// that every group is done with; sends again each row that has no receipt; and then vouches for
/// the receipts, which lets consumers prune. Any number may sweep at once, each from one thread.
class Sent {
 public:
  /// Told of a lost message whose payload was not kept. Returns whether to delete its row.
  using OnLost = std::function<bool(const std::string& id, const std::string& topic)>;

  /// Without `on_lost`, every row must have its payload.
  Sent(const MessageContext& context, std::string sender, OnLost on_lost = {});

  /// What the broker calls the sender, and what the tables do.
  [[nodiscard]] const std::string& sender() const { return sender_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Adds a half message's row, which has no payload. Thread-safe.
  void note(const Branch& branch, const std::string& id, const std::string& topic) const;

  /// Does a page of the sweep, if one is due, and returns the time until the next is.
  [[nodiscard]] Millis sweep();
  void resend_from(std::int64_t seq) const;

 private:
  enum class Stage : std::uint8_t { restore, release, resend, vouch };

  void restore_groups();
  /// These two return whether another page follows.
  [[nodiscard]] bool release_page();
  [[nodiscard]] bool resend_page(SentKey& after) const;
  /// Returns whether `era` lasted.
  [[nodiscard]] bool resend(std::span<const SentKey> keys, const Reading& reading) const;
  void erase(const Branch& branch, std::span<const SentKey> keys) const;

  const MessageContext& context_;
  const std::string sender_;
  const std::string name_;
  const OnLost on_lost_;

  Stage stage_ = Stage::restore;
  Reading began_;
  std::set<Queue> groups_;  ///< As in xatm_sent_group.
  std::string receipt_cursor_;
  SentKey row_cursor_;
  Millis::rep further_pages_ = 0;  ///< Of this sweep, after the first of each stage.
  Deadline next_{};
};

}  // namespace xatm::detail
