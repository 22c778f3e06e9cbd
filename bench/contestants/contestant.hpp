#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <xatm/event.hpp>
#include <xatm/flex/message.hpp>
#include <xatm/flex/outcome.hpp>
#include <xatm/manager.hpp>

#include "harness/bank.hpp"
#include "harness/load.hpp"
#include "report/model.hpp"

namespace xatm::bench {

using report::Pattern;

inline constexpr std::array all_patterns{Pattern::local, Pattern::xa,   Pattern::saga,
                                         Pattern::tcc,   Pattern::undo, Pattern::outbox,
                                         Pattern::half};

/// The enumerator's own spelling.
[[nodiscard]] std::string pattern_name(Pattern pattern);

/// A healthy run has no events, so any that comes may explain an odd figure.
void print_event(const Event& event);
/// For runs in which conflicts or crashes are meant to happen.
void print_unless_routine(const Event& event);

struct ContestantOptions {
  /// Called once the debit has been made, or reserved, and before the credit, on each attempt. Only
  /// xa still has the debited row locked by then; undo has its global lock. For outbox and half it
  /// is called by the consumer.
  std::function<void(const Transfer&)> think{};
  /// Of xa and local.
  Isolation isolation = Isolation::server_default;
  /// Of outbox and half: the messages that are applied at once.
  std::size_t consumer_threads = 4;
  /// Of half: the silence after which a producer is checked on.
  std::chrono::milliseconds patience = flex::MessageOptions{}.patience;
  /// Edits the bank's Config before the Manager is made, say for pool_size or lock_timeout.
  std::function<void(Config&)> configure{};
  /// Of xa.
  Return returns = Return::after_commit;
  /// Of xa: called from the client's thread, for each transfer's once key.
  std::function<std::string()> once_key{};
  EventSink events = print_unless_routine;
};

/// One way to make the bank's transfers with the library, on a Manager of its own. All debit before
/// they credit, so none deadlocks. Thread-safe.
class Contestant {
 public:
  Contestant(Bank& bank, ContestantOptions options);
  Contestant(const Contestant&) = delete;
  Contestant& operator=(const Contestant&) = delete;
  virtual ~Contestant() = default;

  /// Returns when the pattern acknowledges, and records the transfer with the bank unless it
  /// aborted. It aborts when transient errors outlast the library's retries; other failures throw.
  virtual Reply transfer(const Transfer& transfer) = 0;

  /// Waits until all that was acknowledged has taken effect, and has let go of its locks.
  /// @throws std::runtime_error  if that makes no progress for a minute.
  virtual void settle() {}

  /// How often work has been run again after a conflict, since the contestant was made.
  [[nodiscard]] virtual std::uint64_t retries() const { return manager_.metrics().retried; }

 protected:
  [[nodiscard]] const Bank& bank() const { return bank_; }
  [[nodiscard]] const ContestantOptions& options() const { return options_; }
  [[nodiscard]] Manager& manager() { return manager_; }

  /// Takes the think time, if this is the leg that it comes before.
  void think_before(const Leg& leg, const Transfer& transfer) const;
  /// Thinks, and changes the balance.
  void apply(const Leg& leg, const Branch& branch, const Transfer& transfer) const;

  /// Runs `work`, and returns false if transient errors outlasted its retries.
  static bool commits(const std::function<void()>& work);

  /// Records the transfer with the bank.
  Reply acknowledge(const Transfer& transfer, std::shared_future<Instant> effect = {});
  /// @throws std::runtime_error  unless the run has ended, one way or the other.
  Reply reply_for(const flex::Outcome& outcome, const Transfer& transfer);

 private:
  Bank& bank_;
  ContestantOptions options_;
  Manager manager_;
};

/// The bank must outlive it, and have one contestant at a time: undo puts triggers on the accounts.
std::unique_ptr<Contestant> make_contestant(Pattern pattern, Bank& bank,
                                            const ContestantOptions& options = {});

/// A contestant on a bank of its own. Several can be kept warm, to take turns; each keeps open as
/// many connections to each server as it has had clients, and a few more.
struct Team {
  Team(const Servers& servers, Pattern its_pattern, const BankOptions& bank_options = {},
       const ContestantOptions& options = {});

  Pattern pattern;
  Bank bank;
  std::unique_ptr<Contestant> contestant;
};

/// The team's transfers. Afterwards, off the clock, it settles and the invariant is checked.
template <class Loop>
Tally drive(const Loop& load, Team& team, const Keys& keys) {
  const std::uint64_t earlier_retries = team.contestant->retries();
  Tally tally = drive(load, [&](std::size_t, Random& random) {
    return team.contestant->transfer(keys.transfer(random));
  });
  team.contestant->settle();
  tally.retries = team.contestant->retries() - earlier_retries;
  team.bank.check_invariant();
  return tally;
}

}  // namespace xatm::bench
