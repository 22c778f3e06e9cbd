#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/periodic.hpp"
#include "resource/pool.hpp"

namespace xatm::detail {

/// An open transaction, as protocol/isolation.hpp describes it.
struct Witness {
  ResourcePool::Control connection;
  WitnessKey key{};
};

/// Keeps one witness on a resource for all of this process's serializable transactions, while there
/// are any. It is replaced often, since the server forgets nothing that ran beside it. Thread-safe.
class WitnessKeeper {
 public:
  WitnessKeeper(ResourcePool& pool, Millis patience) : pool_{pool}, patience_{patience} {}
  WitnessKeeper(const WitnessKeeper&) = delete;
  WitnessKeeper& operator=(const WitnessKeeper&) = delete;
  ~WitnessKeeper();

  /// Keeps one ready for as long as the result is held. It does not wait.
  using Expectation = std::shared_ptr<const void>;
  [[nodiscard]] Expectation expect();
  /// It stays open while it is held, unless its session is lost.
  [[nodiscard]] std::shared_ptr<const Witness> take(Deadline deadline);

 private:
  [[nodiscard]] Millis tend();
  [[nodiscard]] std::shared_ptr<Witness> open();
  void end_unheld();

  ResourcePool& pool_;
  const Millis patience_;
  std::vector<std::shared_ptr<Witness>> replaced_;  ///< The thread's alone.

  const Expectation expectation_ = std::make_shared<const char>();
  std::mutex mutex_;
  Condition tended_;
  std::shared_ptr<Witness> current_;
  bool wanted_ = false;  ///< Since it was last tended.
  std::uint64_t openings_ = 0;
  std::optional<Error> failure_;  ///< Of the last opening.
  std::optional<Periodic> thread_;
};

}  // namespace xatm::detail
