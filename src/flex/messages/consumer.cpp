#include <xatm/flex/consumer.hpp>

#include "api/handles.hpp"
#include "flex/messages/applied.hpp"
#include "flex/messages/delivery_loop.hpp"

namespace xatm::detail {

class ConsumerState : public MessageContext {
 public:
  ConsumerState(const Manager& manager, const flex::Subscription& subscription,
                flex::Consumer::Handler handler, const flex::MessageOptions& settings)
      : MessageContext{manager, subscription.resource, settings},
        queue_{subscription.topic, subscription.group},
        handler_{std::move(handler)},
        applied_{*this, queue_, Applied::OlderData::doubtful},
        loop_{*this,
              {queue_, Parked::Pattern::message, queue_.topic, "xatm_applied",
               [this](const Delivery& delivery) { apply(delivery); }}} {}

 private:
  void apply(const Delivery& delivery) const {
    const flex::Delivery shown{delivery.id, queue_.topic, delivery.payload, delivery.attempt};
    bool handler_ran = false;
    try {
      local().run([&](Branch& branch) {
        if (applied_.claim(branch, delivery, Applied::Verdict::applied)) {
          handler_ran = true;
          handler_(branch, shown);
        } else {
          std::ignore = applied_.verdict(branch, delivery);
        }
      });
    } catch (const Error& error) {
      // A lock timeout on its row is this message's own trouble, and must not hold up the others.
      if (handler_ran || error.transient()) {
        throw;
      }
      throw NotAttempted{error};
    }
  }

  const Queue queue_;
  const flex::Consumer::Handler handler_;
  const Applied applied_;
  DeliveryLoop loop_;
};

}  // namespace xatm::detail

namespace xatm::flex {

Consumer::Consumer(Manager& manager, const Subscription& subscription, Handler handler,
                   const MessageOptions& options) {
  detail::require_plain_name("a topic", subscription.topic);
  detail::require_plain_name("a group", subscription.group);
  if (!handler) {
    throw Error{Errc::usage, "the consumer has no handler", "pass a function"};
  }
  state_ =
      std::make_unique<detail::ConsumerState>(manager, subscription, std::move(handler), options);
}

}  // namespace xatm::flex

template struct xatm::detail::Dispose<xatm::detail::ConsumerState>;
