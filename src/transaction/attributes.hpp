#pragma once

#include <optional>
#include <xatm/config.hpp>
#include <xatm/transaction.hpp>

#include "base/time.hpp"
#include "log/claims.hpp"
#include "protocol/commit.hpp"

namespace xatm::detail {

/// What an unanswered one-phase commit means for this work.
enum class LostReply : bool { needs_person, is_safe_to_repeat };

/// What all attempts at one piece of work share.
struct Attributes {
  std::optional<Claim> claim;
  Deadline deadline = Deadline::max();
  Timestamp began = wall_time();
  Return returns = Return::after_commit;
  LostReply lost_reply = LostReply::needs_person;
};

/// Checks the options, and starts their clock.
[[nodiscard]] Attributes attributes_of(const Options& options, const Config& config);

/// @throws Error  Errc::limit
void require_within(std::string_view what, std::size_t bytes, std::size_t limit);

}  // namespace xatm::detail
