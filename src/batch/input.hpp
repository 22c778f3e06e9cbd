#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>
#include <xatm/batch.hpp>

#include "transaction/coordinator.hpp"

namespace xatm::detail {

/// What a run's item numbers stand for. Thread-safe, once it has been measured.
class Input : public Interface {
 public:
  /// The same for every run under one name.
  [[nodiscard]] virtual std::uint64_t fingerprint() const = 0;
  /// Nothing where only a first run has to count.
  [[nodiscard]] virtual std::optional<std::uint64_t> known_size() const = 0;
  [[nodiscard]] virtual std::uint64_t measure() = 0;
  /// After measure(), in the write that begins the run.
  virtual void record(Records& /*records*/, BatchId /*run*/) const {}

  /// Where a chunk of about `size` items ends that begins where `within` does.
  [[nodiscard]] virtual std::uint64_t chunk_end(const Records& /*records*/, BatchId /*run*/,
                                                ItemRange within, std::uint64_t size) const {
    return std::min(within.end, within.begin + size);
  }
  /// A number inside the range that parts its items; nothing if they cannot be parted.
  [[nodiscard]] virtual std::optional<std::uint64_t> split(BatchId /*run*/, ItemRange range) {
    return range.size() > 1 ? std::optional{range.begin + range.size() / 2} : std::nullopt;
  }

  /// Sets `items` to those of the range, and calls `work` unless there are none.
  virtual void visit(Transaction& tx, BatchId run, ItemRange range, std::vector<Values>& items,
                     const std::function<void()>& work) = 0;
};

/// Calls the batch's `input`.
[[nodiscard]] std::unique_ptr<Input> spool_input(const Batch& batch);
/// Checks the batch's table.
[[nodiscard]] std::unique_ptr<Input> table_input(Coordinator& coordinator, const Batch& batch);

}  // namespace xatm::detail
