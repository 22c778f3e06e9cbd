#pragma once

#include <memory>
#include <type_traits>

#include "base/interface.hpp"
#include "log/group_commit.hpp"

namespace xatm::detail {

/// Reads and durable writes of the log's records. Thread-safe.
class RecordStore : public Interface {
 public:
  /// Calls `look` on a snapshot, without holding up any writer. The very last commit of a killed
  /// process can be missing from it, so never conclude "undecided" from a read: use write().
  template <class Look>
  auto read(const Look& look) const {
    std::invoke_result_t<Look, const Records&> result{};
    store_->read([&](const Records& records) { result = look(records); });
    return result;
  }

  using Notice = GroupCommit::Notice;
  [[nodiscard]] Notice announce() { return writer_.announce(); }
  [[nodiscard]] WriteResult try_write(const Change& change, Notice notice = {}) {
    return writer_.write(change, std::move(notice));
  }
  /// @throws Error  unless the change is durable.
  void write(const Change& change) {
    if (const auto error = try_write(change).error) {
      throw Error{*error};
    }
  }
  void defer(Change change) { writer_.defer(std::move(change)); }

  /// A count that the log has durably reached. It makes no round trip.
  [[nodiscard]] virtual WriteCount writes() const = 0;
  /// Whether a failover can take writes with it that were durable.
  [[nodiscard]] virtual bool can_lose_writes() const = 0;

 protected:
  RecordStore(std::shared_ptr<Store> store, const LogSettings& settings)
      : store_{std::move(store)}, writer_{store_, settings} {}

 private:
  std::shared_ptr<Store> store_;
  GroupCommit writer_;
};

}  // namespace xatm::detail
