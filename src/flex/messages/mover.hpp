#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "flex/messages/context.hpp"

namespace xatm::detail {

struct RowKey {
  std::int64_t seq = 0;
  std::string id{};

  auto operator<=>(const RowKey&) const = default;
};

/// A message from an outbox.
struct Relayed {
  RowKey key;
  flex::Message message;
};

/// Takes committed rows out of xatm_outbox, and numbers them anew. Rows commit in any order, but
/// these numbers commit in theirs, and a row that was posted after another's commit gets a higher
/// one. They follow the database's clock in microseconds, so a restore does not set them back.
class Mover {
 public:
  static constexpr std::size_t batch_rows = 256;
  static constexpr std::size_t batch_bytes = std::size_t{4} << 20U;

  /// The owner's row in xatm_relay.
  struct Turn {
    std::string outbox;     ///< Random, and the same for all of this owner's relays.
    std::int64_t last = 0;  ///< The highest number that has been given.
    std::int64_t now = 0;   ///< No less than that.
  };
  struct Batch {
    Turn turn;
    std::vector<Relayed> messages;
  };

  Mover(const MessageContext& context, std::string owner);

  /// SQL for the database's clock.
  [[nodiscard]] std::string_view clock() const;
  /// Keeps the owner's other relays out until the transaction ends. Nothing if one has the turn.
  [[nodiscard]] std::optional<Turn> take_turn(const Branch& branch) const;
  /// How long to wait for that.
  [[nodiscard]] Millis pause_for_turn() const;

  /// Moves some rows to `batch`, in a transaction in which `keep` must store them. Returns the
  /// pause until there may be more.
  [[nodiscard]] Millis move(Batch& batch, const std::function<void(const Branch&)>& keep);

 private:
  /// False, with nothing listed, while restored rows are out of order.
  [[nodiscard]] bool list(const Branch& branch);
  /// Those of the first `count` listed rows that are still there. Returns whether it read them all.
  bool read(const Branch& branch, std::size_t count, std::vector<Relayed>& messages) const;
  void renumber(const Branch& branch, Batch& batch) const;

  const MessageContext& context_;
  const std::string owner_;
  const std::string table_;
  /// In order, from one snapshot. A cursor would pass a row that commits late, and then find the
  /// next one of its key.
  std::deque<RowKey> listed_;
  std::size_t rows_ = batch_rows;
  std::int64_t checked_system_ = 0;
};

}  // namespace xatm::detail
