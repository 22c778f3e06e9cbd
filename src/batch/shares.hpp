#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "batch/input.hpp"

namespace xatm::detail {

/// Hands a run's chunks to one copy's workers. Each copy notes in the log which items it has taken,
/// and the others leave those alone while it lives. That is only for speed: the claims that commit
/// with each chunk are what keeps an item from being applied twice. Thread-safe.
class Shares {
 public:
  /// `on_done` hears of items that are found done.
  Shares(Coordinator& coordinator, const Input& input, const BatchRecord& run,
         std::size_t chunk_size, std::function<void(ItemRange)> on_done);
  Shares(const Shares&) = delete;
  Shares& operator=(const Shares&) = delete;
  ~Shares();

  /// Waits while all that is left is other copies'. Nothing once all has been handed out or found
  /// done, or `stopping` says so.
  [[nodiscard]] std::optional<ItemRange> next(const std::function<bool()>& stopping);
  /// Whatever has become of its items.
  void finish(ItemRange chunk);

 private:
  /// The end of each range, by its beginning. None overlap.
  using Ranges = std::map<std::uint64_t, std::uint64_t>;
  struct Found;

  [[nodiscard]] bool take_share();
  [[nodiscard]] std::set<Epoch> dead_copies();
  [[nodiscard]] std::vector<ItemRange> taken_by_others(Records& records,
                                                       const std::set<Epoch>& dead) const;
  [[nodiscard]] Found search(const Records& records, const std::vector<ItemRange>& taken) const;
  void note_pace(Deadline::duration share_took);
  void cross_off(ItemRange range);

  Coordinator& coordinator_;
  const Input& input_;
  const BatchId run_;
  const std::size_t chunk_size_;
  const std::function<void(ItemRange)> on_done_;
  const RunRecords shares_{RunRecords::Kind::shares, run_};
  const std::uint64_t own_number_ = random_bits();

  Turnstile turnstile_{1};  ///< For all but `busy_`.
  Ranges todo_;
  std::deque<ItemRange> chunks_;
  std::size_t chunks_per_share_ = 1;
  std::optional<Deadline> last_share_;
  std::uint64_t paced_items_ = 0;
  Deadline::duration paced_for_{};
  std::uint64_t items_per_hour_ = 0;
  Deadline last_news_ = Clock::now();

  std::mutex mutex_;
  std::vector<ItemRange> busy_;
};

}  // namespace xatm::detail
