#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

namespace xatm::detail {

/// What a server can be told to do with a branch.
enum class Verb : std::uint8_t {
  prepare,
  commit_one_phase,
  rollback_active,
  commit_prepared,
  rollback_prepared,
};

/// Read from error codes, never from text.
enum class Reply : std::uint8_t {
  done,
  refused,    ///< It was certainly not done.
  not_found,  ///< The server knows no such branch, which says nothing of how it ended.
  unknown,    ///< It may have been done, or may yet be.
};

enum class LogResult : std::uint8_t { durable, not_written, unknown };

enum class Outcome : std::uint8_t {
  committed,
  rolled_back,
  in_doubt,    ///< The log will tell.
  unknowable,  ///< A one-phase commit went unanswered, and only the data will tell.
};

enum class Role : std::uint8_t {
  writer,
  reader,         ///< Declared read-only, and held to that by its server.
  last_resource,  ///< On the commit point. It is never prepared: its plain commit is the decision.
};

/// `attached` rules out one phase: something must be written with the decision, or the server could
/// lose a commit that has none.
enum class Payload : std::uint8_t { none, attached };

struct Order {
  std::size_t branch;
  Verb verb;
};

/// Send every order, then gather the replies in the same order.
struct Send {
  std::vector<Order> orders;
};

/// Insert the decision's row in the last resource's branch, uncommitted.
struct EnterDecision {};

/// Make the decision to commit durable: write it to the log, or commit the last resource.
struct WriteDecision {};

struct Finished {
  Outcome outcome;
  /// Branches that may still be prepared, and are now recovery's to finish.
  std::vector<std::size_t> unfinished;
};

using Action = std::variant<Send, EnterDecision, WriteDecision, Finished>;

/// Whether committing takes a decision, as against one phase.
[[nodiscard]] bool needs_decision(std::span<const Role> roles, Payload payload);

/// Two-phase commit with presumed abort, for one transaction. It does no I/O: call commit() or
/// rollback(), carry out each Action, and feed back its result until Finished comes.
class CommitProtocol {
 public:
  CommitProtocol(std::span<const Role> roles, Payload payload);

  [[nodiscard]] Action commit();
  [[nodiscard]] Action rollback();
  [[nodiscard]] Action on(std::span<const Reply> replies);
  [[nodiscard]] Action on_entered(Reply reply);
  [[nodiscard]] Action on(LogResult result);

 private:
  enum class Phase : std::uint8_t {
    working,
    entering,
    voting,
    one_phase,
    logging,
    committing,
    aborting,
    over
  };
  enum class State : std::uint8_t {
    active,
    prepared,
    maybe_prepared,  ///< Its connection is of no further use.
    ended,
  };
  struct Branch {
    Role role;
    State state = State::active;
  };

  [[nodiscard]] Action send(Phase phase, std::vector<Order> orders);
  [[nodiscard]] Action call_votes();
  [[nodiscard]] Action after_votes();
  [[nodiscard]] Action abort();
  [[nodiscard]] Action finish(Outcome outcome);

  std::vector<Branch> branches_;
  bool two_phase_;
  Phase phase_ = Phase::working;
  std::vector<Order> sent_;
};

}  // namespace xatm::detail
