#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <xatm/flex/message.hpp>
#include <xatm/handle.hpp>
#include <xatm/manager.hpp>

namespace xatm {

namespace detail {
class NotifierState;
}

namespace flex {

/// A result that someone outside the databases is to be told.
struct Notice {
  enum class State : std::uint8_t {
    waiting,
    delivered,
    given_up,  ///< Every attempt failed, and it was parked.
  };

  std::string key{};
  std::string payload{};
  State state = State::waiting;
};

/// Best-effort notification: tells a receiver on a ladder of retries, and keeps the result for a
/// receiver that would rather ask.
///
/// All members are thread-safe. The Manager, and whatever `send` refers to, must outlive it.
///
/// Its destructor waits for calls of `send` that are under way.
class Notifier {
 public:
  /// Returning means that the receiver has it; throwing, that it is to be tried again. It runs
  /// outside any transaction, and after a crash may be called again for a notice that arrived.
  using Send = std::function<void(const Notice&)>;

  /// `name` sets its notices apart from others in the database, and is formed as a topic is.
  /// @throws Error  as an Outbox does.
  Notifier(Manager& manager, std::string_view resource, std::string_view name, Send send,
           const MessageOptions& options = {});

  /// Records a notice that is sent if and only if the branch's work commits. The key, of 1 to 255
  /// bytes, is what the receiver knows it by.
  /// @throws Error  also for a key that is in use. It dooms the transaction.
  void post(const Branch& branch, std::string_view key, std::string_view payload) const;

  /// Nothing if no such notice has committed, or it ended more than MessageOptions::keep ago and
  /// has been pruned.
  [[nodiscard]] std::optional<Notice> ask(std::string_view key) const;

 private:
  detail::Handle<detail::NotifierState> state_;
};

}  // namespace flex
}  // namespace xatm
