#include <xatm/flex/half_messages.hpp>

#include "api/handles.hpp"
#include "extension/services.hpp"
#include "flex/messages/broker.hpp"
#include "flex/messages/delivery_loop.hpp"
#include "flex/messages/redis/mailbox.hpp"
#include "flex/messages/redis/sent.hpp"

namespace xatm::detail {

/// The message's row in xatm_applied alone decides. The producer inserts it with its
/// work, and a check-back inserts it to drop the message; whichever commits has won.
class HalfState : public MessageContext {
 public:
  HalfState(const Manager& manager, std::string_view resource, const flex::MessageOptions& settings)
      : MessageContext{manager, resource, settings},
        checks_{"@half", origin()},
        mailbox_{*this, {checks_, Parked::Pattern::half_message, local().name()}},
        sent_{*this, mailbox_.streams(), checks_.topic + '/' + checks_.group, &mailbox_.parked()},
        sweep_outage_{*this, "look after sent half messages"},
        outage_{*this, "tell the broker about a half message"},
        loop_{mailbox_, [this](const Delivery& delivery) { check_back(delivery.id); }} {
    if (options().threads > 0) {
      sweeping_.emplace(Millis{0}, [this] { return sweep(); });
    }
  }

  std::string send(const flex::Message& message, const std::function<void(Branch&)>& work) {
    validate(message);
    if (!message.key.empty()) {
      throw Error{Errc::usage, "a half message cannot have a key, since nothing keeps it in order",
                  "post it to an Outbox"};
    }
    if (!work) {
      throw Error{Errc::usage, "the half message has no work", "pass a function"};
    }
    std::string id = new_message_id();
    const Deadline stored = Clock::now();
    // After a crash from here on, the check-back finds out what to do with it.
    mailbox_.streams().store_half(checks_, {id, message}, options().patience);

    bool worked = false;
    try {
      local().run([&](Branch& branch) {
        worked = false;
        enter(branch, id);
        sent_.note(branch, id, message.topic);
        work(branch);
        worked = true;
      });
    } catch (const InDoubt& doubt) {
      const std::optional<Verdict> verdict = settle(id, stored);
      if (!worked || !verdict) {
        throw;
      }
      if (*verdict == Verdict::dropped) {
        throw RolledBack{
            {Errc::connection_lost, "the commit never reached the database", "send it again"},
            doubt.id()};
      }
      return id;
    } catch (...) {
      settle(id, stored);
      throw;
    }
    announce(id, Verdict::applied, stored);
    return id;
  }

 private:
  using Verdict = Applied::Verdict;

  [[nodiscard]] Delivery delivery_of(const std::string& id) const {
    return {.id = id, .sender = sent_.sender()};
  }

  // Before the work, so that a check-back waits for a slow transaction rather than undo it.
  void enter(const Branch& branch, const std::string& id) const {
    try {
      if (mailbox_.applied().claim(branch, delivery_of(id), Verdict::applied)) {
        return;
      }
    } catch (const NotOpen&) {
      // Dropped too and pruned since, or lost by the broker.
    }
    throw Error{Errc::timeout,
                "a check-back dropped the half message, or the broker lost it, before its "
                "transaction began",
                "send it again, and raise MessageOptions::patience if this is common"};
  }

  /// An error here is no verdict: the message stays undecided.
  [[nodiscard]] Verdict decide(const Delivery& half) const {
    Verdict verdict{};
    // One wait for an open transaction, rather than one for each of the Manager's attempts: other
    // messages are waiting to be checked.
    const Options once{.timeout = services().config().lock_timeout,
                       .isolation = Isolation::read_committed};
    const auto ask = [&](const Branch& branch) {
      verdict = mailbox_.applied().claim(branch, half, Verdict::dropped)
                    ? Verdict::dropped
                    : mailbox_.applied().verdict(branch, half);
    };
    local().run(ask, once);
    return verdict;
  }

  void check_back(const std::string& id) {
    if (decide(delivery_of(id)) == Verdict::applied) {
      mailbox_.streams().commit_half(checks_, id);
    }
  }

  Millis sweep() {
    try {
      const Millis pause = sent_.sweep();
      sweep_outage_.end();
      return pause;
    } catch (const std::exception& error) {
      return sweep_outage_.note(error);
    }
  }

  /// The producer's own check-back. Nothing if it could not find out.
  std::optional<Verdict> settle(const std::string& id, Deadline stored) {
    try {
      const Verdict verdict = decide(delivery_of(id));
      announce(id, verdict, stored);
      return verdict;
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }

  /// Only saves waiting for the check-back, so a failure is not the caller's.
  void announce(const std::string& id, Verdict verdict, Deadline stored) {
    try {
      const Delivery delivery{id};
      if (verdict == Verdict::applied) {
        mailbox_.streams().commit_half(checks_, id);
      } else {
        mailbox_.streams().finish(checks_, {&delivery, 1});
      }
      if (Clock::now() - stored >= options().patience) {
        mailbox_.parked().unpark(id);
      }
      outage_.end();
    } catch (const std::exception& error) {
      outage_.note(error);
    }
  }

  const Queue checks_;
  RedisMailbox mailbox_;
  Sent sent_;
  Outage sweep_outage_;
  Outage outage_;
  DeliveryLoop loop_;
  std::optional<Periodic> sweeping_;
};

}  // namespace xatm::detail

namespace xatm::flex {

HalfMessages::HalfMessages(Manager& manager, std::string_view resource,
                           const MessageOptions& options) {
  if (&detail::broker_of(detail::Services{manager}.config()) != &detail::redis_broker()) {
    throw Error{Errc::config, "half messages need Redis: RabbitMQ cannot hold a message unseen",
                "use an Outbox"};
  }
  state_ = std::make_unique<detail::HalfState>(manager, resource, options);
}

std::string HalfMessages::send(const Message& message,
                               const std::function<void(Branch&)>& work) const {
  return detail::usable_state(state_).send(message, work);
}

}  // namespace xatm::flex

template struct xatm::detail::Dispose<xatm::detail::HalfState>;
