#pragma once

#include <fmt/core.h>

#include <array>
#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <boost/mp11/list.hpp>
#include <cstdint>
#include <random>
#include <string>

#include "protocol/commit.hpp"
#include "protocol/recovery_plan.hpp"

namespace xatm::detail {
BOOST_DESCRIBE_ENUM(Verb, prepare, commit_one_phase, rollback_active, commit_prepared,
                    rollback_prepared)
BOOST_DESCRIBE_ENUM(Reply, done, refused, not_found, unknown)
BOOST_DESCRIBE_ENUM(LogResult, durable, not_written, unknown)
BOOST_DESCRIBE_ENUM(Outcome, committed, rolled_back, in_doubt, unknowable)
BOOST_DESCRIBE_ENUM(Fate, committed, aborted, undecided)
}  // namespace xatm::detail

namespace xatm::simulator {

using namespace detail;

BOOST_DEFINE_ENUM_CLASS(Fault, process_killed, process_paused, power_lost, server_crashed,
                        request_lost, request_late, reply_lost, socket_left_open, vote_refused,
                        query_failed, kill_denied, log_full, log_unflushed, killed_in_log_write,
                        lock_lapsed, log_lost, log_older)

/// States that a run is of little worth without.
BOOST_DEFINE_ENUM_CLASS(Sight, committed, rolled_back, in_doubt, unknowable, key_was_taken,
                        messages_reordered, prepared_after_client_left, recovery_committed,
                        recovery_rolled_back, recovery_yielded, session_lingered, false_ok,
                        branch_came_back, tombstone_written, unflushed_write_lost,
                        unflushed_write_kept, lost_log_refused, older_log_refused,
                        probe_found_commit, probe_had_to_wait, epoch_reopened)

template <class Enum>
using Counts = std::array<std::uint64_t,
                          boost::mp11::mp_size<boost::describe::describe_enumerators<Enum>>::value>;

struct Tally {
  std::uint64_t steps = 0;
  Counts<Fault> faults{};
  Counts<Sight> sights{};
};

template <class Enum>
[[nodiscard]] const char* name(Enum value) {
  return boost::describe::enum_to_string(value, "?");
}

/// "EPOCH.SEQUENCE"
[[nodiscard]] std::string name(const TxId& id);

enum class Tracing : bool { off, on };

/// One schedule's chance and its record. Nothing else is random, so a seed replays it exactly.
class Story {
 public:
  Story(std::uint64_t seed, Tracing tracing, Tally& tally);

  /// From 0 to `count` - 1.
  [[nodiscard]] std::size_t pick(std::size_t count) { return dice_() % count; }
  [[nodiscard]] bool one_in(std::size_t count) { return pick(count) == 0; }

  /// Whether a fault is due now. It counts only once record() is called.
  [[nodiscard]] bool is_due(Fault fault);
  void record(Fault fault);
  [[nodiscard]] bool strikes(Fault fault);
  void end_faults() { odds_ = {}; }

  void see(Sight sight);

  [[nodiscard]] std::uint64_t now() const { return now_; }
  void tick();

  template <class... Args>
  void tell(fmt::format_string<Args...> format, Args&&... args) {
    if (tracing_ == Tracing::on) {
      fmt::print("{:5}  {}\n", now_, fmt::format(format, std::forward<Args>(args)...));
    }
  }

 private:
  std::mt19937_64 dice_;
  Tracing tracing_;
  Tally& tally_;
  Counts<Fault> odds_{};  ///< One in so many; 0 for never.
  std::uint64_t now_ = 0;
};

}  // namespace xatm::simulator
