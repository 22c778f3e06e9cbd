#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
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
  confirm,  ///< Of a prepared branch: say whether its witness is still there. It changes nothing.
  forget,   ///< Of one that the resource has ended by itself.
};

/// Read from error codes, never from text.
enum class Reply : std::uint8_t {
  done,
  refused,    ///< It was certainly not done.
  not_found,  ///< The server knows no such branch, which says nothing of how it ended.
  unknown,    ///< It may have been done, or may yet be.
  read_only,  ///< A vote: it changed nothing, and has ended.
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
  last_resource,  ///< On the log's resource. It is never prepared: its plain commit is the
                  ///< decision.
};

/// What a branch allows its commit to be.
struct BranchTraits {
  enum class OnePhase : bool { may_be_lost, durable };
  enum class Place : bool { elsewhere, with_log };
  /// `witnessed` reads took no locks, and hold only while a witness lives; see isolation.hpp.
  enum class Reads : bool { plain, witnessed };
  Role role = Role::writer;
  Reads reads = Reads::plain;
  OnePhase one_phase = OnePhase::durable;
  Place place = Place::elsewhere;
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

/// Tell the log that a decision is coming. With a last resource, that inserts its row there.
struct OpenDecision {};

/// Make the decision to commit durable. This is the log's resource.
struct CommitDecision {};

/// Find out how this branch's one-phase commit ended, which went unanswered.
struct Inquire {
  std::size_t branch;
};

struct Finished {
  Outcome outcome;
  /// Branches that may still be prepared, and are now recovery's to finish.
  std::vector<std::size_t> unfinished;
  /// Phase two, where the caller does not wait for it: send these, and read the replies later.
  std::vector<Order> unawaited{};
};

using Action = std::variant<Send, OpenDecision, CommitDecision, Inquire, Finished>;

/// What the caller wants of a commit.
struct CommitManner {
  enum class PhaseTwo : bool { awaited, unawaited };
  /// For a commit that has no decision in the log. Work that is safe to repeat need not know.
  enum class LostReply : bool { inquire, accept };
  PhaseTwo phase_two = PhaseTwo::awaited;
  LostReply lost_reply = LostReply::inquire;
};

/// Whether committing takes a decision, as against one phase.
[[nodiscard]] bool needs_decision(std::span<const BranchTraits> branches, Payload payload);

/// Two-phase commit with presumed abort, for one transaction. It does no I/O: call commit() or
/// rollback(), carry out each Action, and feed back its result until Finished comes.
class CommitProtocol {
 public:
  CommitProtocol(std::span<const BranchTraits> branches, Payload payload, CommitManner manner = {});

  [[nodiscard]] Action commit();
  [[nodiscard]] Action rollback();
  [[nodiscard]] Action on(std::span<const Reply> replies);
  [[nodiscard]] Action on_opened(Reply reply);
  [[nodiscard]] Action on(LogResult result);
  /// done, refused, or unknown if it could not be found out.
  [[nodiscard]] Action on_inquired(Reply reply);

 private:
  enum class Phase : std::uint8_t {
    working,
    opening,
    voting_first,
    voting,
    one_phase,
    logging,
    inquiring,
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
    BranchTraits::Reads reads;
    State state = State::active;
  };

  void note(std::span<const Reply> replies);
  [[nodiscard]] Action send(Phase phase, std::vector<Order> orders);
  [[nodiscard]] Action call_first_votes();
  [[nodiscard]] Action call_votes();
  [[nodiscard]] Action after_votes();
  [[nodiscard]] Action after_one_phase(Reply reply);
  [[nodiscard]] Action after_decision(LogResult result);
  [[nodiscard]] Action inquire(std::size_t branch);
  [[nodiscard]] std::optional<std::size_t> first(Role role) const;
  [[nodiscard]] Action abort();
  [[nodiscard]] Action finish(Outcome outcome);

  std::vector<Branch> branches_;
  bool two_phase_;
  Payload payload_;
  CommitManner manner_;
  Phase phase_ = Phase::working;
  std::vector<Order> sent_;
};

}  // namespace xatm::detail
