#pragma once

#include <cstddef>
#include <cstdint>
#include <xatm/error.hpp>

// Serializable across databases. A server that locks what it reads orders transactions as they
// commit. One that reads snapshots does not, and is made to in one of two ways. A strict
// transaction has the database to itself. A serializable one has a witness: an open transaction
// that appears to have read what it writes, so that the server refuses it if it has overlooked an
// earlier vote.

namespace xatm::detail {

/// Names a witness to the branches that rely on it.
enum class WitnessKey : std::uint64_t {};

/// How a transaction takes the lock that strict ones hold alone, and serializable ones share.
enum class Admission : std::uint8_t {
  none,
  on_use,          ///< Shared, with the branch's first statement.
  on_use_if_free,  ///< The same, but it fails rather than wait.
  shared_first,    ///< Shared, on every database that has one, before anything else.
  exclusive,       ///< The same, but alone.
};

[[nodiscard]] constexpr bool needs_witness(Admission admission) {
  return admission != Admission::none && admission != Admission::exclusive;
}

[[nodiscard]] constexpr bool locks_first(Admission admission) {
  return admission == Admission::shared_first || admission == Admission::exclusive;
}

/// The admission for each of run()'s attempts at one piece of work.
class Escalation {
 public:
  Escalation(Admission asked, std::size_t attempts);

  [[nodiscard]] Admission admission() const { return admission_; }
  /// An attempt has failed with this transient error.
  void note(Errc failure);

 private:
  Admission admission_;
  std::size_t attempts_left_;
  std::size_t conflicts_ = 0;
};

}  // namespace xatm::detail
