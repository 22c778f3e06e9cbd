#include "contestants/patterns.hpp"

namespace xatm::bench {
namespace {

/// A plain commit on each database in turn: the ceiling, with no atomicity.
class LocalContestant : public Contestant {
 public:
  using Contestant::Contestant;

  Reply transfer(const Transfer& transfer) override {
    for (const Leg& leg : bank().legs()) {
      const auto commit_leg = [&] {
        manager().run({.isolation = options().isolation},
                      [&](Transaction& tx) { apply(leg, tx.on(leg.resource), transfer); });
      };
      while (!commits(commit_leg)) {  // Nothing could take back the first leg, so the rest persist.
        if (&leg == &bank().legs().front()) {
          return {Reply::Kind::aborted};
        }
      }
    }
    return acknowledge(transfer);
  }
};

class XaContestant : public Contestant {
 public:
  using Contestant::Contestant;

  Reply transfer(const Transfer& transfer) override {
    const Options terms{.once = options().once_key ? options().once_key() : "",
                        .isolation = options().isolation,
                        .returns = options().returns};
    Receipt receipt;
    const auto commit_all = [&] {
      receipt = manager().run(terms, [&](Transaction& tx) {
        for (const Leg& leg : bank().legs()) {
          apply(leg, tx.on(leg.resource), transfer);
        }
      });
    };
    if (!commits(commit_all)) {
      return {Reply::Kind::aborted};
    }
    if (!receipt.pending.empty() && !returns_early()) {
      await_pending();
    }
    return acknowledge(transfer);
  }

  void settle() override {
    if (returns_early()) {
      await_pending();
    }
  }

 private:
  [[nodiscard]] bool returns_early() const { return options().returns == Return::after_decision; }

  void await_pending() {
    if (!manager().wait_for_pending(std::chrono::minutes{1})) {
      throw std::runtime_error{"commits stayed pending for a minute"};
    }
  }
};

}  // namespace

std::unique_ptr<Contestant> make_local_contestant(Bank& bank, const ContestantOptions& options) {
  return std::make_unique<LocalContestant>(bank, options);
}

std::unique_ptr<Contestant> make_xa_contestant(Bank& bank, const ContestantOptions& options) {
  return std::make_unique<XaContestant>(bank, options);
}

}  // namespace xatm::bench
