#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "support/moment.hpp"

namespace xatm::test {

/// What becomes of the message or reply that a fault has stopped.
enum class Effect : std::uint8_t {
  pass,        ///< It goes on.
  cut,         ///< It is dropped, and both sides are closed.
  cut_client,  ///< As `cut`, but the server's side lasts until it hangs up or the trap is released.
  hold,        ///< It waits, with both sides open, until the trap is released.
  refuse,      ///< `before` only: it is misspelled, so that the real server answers with an error.
};

struct Fault {
  static constexpr int every = 0;

  std::string text{};  ///< Matches the client messages that contain it.
  Moment moment = Moment::before;
  Effect effect = Effect::pass;
  int nth = 1;  ///< Which match springs the trap, counted over all connections; or `every`.
  std::function<void()> action{};                   ///< Runs first, on the proxy's thread.
  std::function<bool(std::string_view)> only_if{};  ///< A further test, of the whole message.
};

/// A fault that has been set on a proxy.
class Trap {
 public:
  explicit Trap(Fault fault) : fault_{std::move(fault)} {}

  /// How often it has sprung and run its action.
  [[nodiscard]] int hits() const;
  [[nodiscard]] bool wait_for_hits(int count = 1) const;

  /// Disarms the trap, and applies `effect` to whatever it is holding.
  void release(Effect effect = Effect::pass);

 private:
  friend class Proxy;

  [[nodiscard]] bool released() const;
  bool matches(std::string_view message);
  Effect spring();
  Effect wait_for_release();

  const Fault fault_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  int matches_ = 0;
  int hits_ = 0;
  std::optional<Effect> released_;
};

}  // namespace xatm::test
