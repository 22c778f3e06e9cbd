#include "admin/blocking.hpp"

#include <algorithm>

namespace xatm::detail {

WaitGraph::WaitGraph(const Visit& visit)
    : waits_{visit.participant().waits(*visit.connection)},
      metadata_waits_{visit.participant().metadata_waits(*visit.connection)} {}

std::vector<BlockedSession> WaitGraph::blocked_by(
    const std::function<std::optional<BlockedSession::Certainty>(const Wait&)>& holds) const {
  constexpr std::size_t most_blocked = 100;
  std::vector<BlockedSession> blocked;
  const auto add = [&](const BlockedSession& one) {
    if (blocked.size() < most_blocked &&
        std::ranges::count(blocked, one.session, &BlockedSession::session) == 0) {
      blocked.push_back(one);
    }
  };
  for (const Wait& wait : waits_) {
    if (const auto certainty = holds(wait)) {
      add({wait.waiter, wait.user, wait.waited, *certainty, wait.lock});
    }
  }
  for (const Wait& wait : metadata_waits_) {
    if (holds(wait)) {
      add({wait.waiter, wait.user, wait.waited, BlockedSession::Certainty::guessed,
           BlockedSession::Lock::metadata});
    }
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows while it is walked.
  for (std::size_t index = 0; index < blocked.size(); ++index) {
    for (const Wait& wait : waits_) {
      if (wait.holder == blocked[index].session) {
        add({wait.waiter, wait.user, wait.waited, blocked[index].certainty, wait.lock,
             wait.holder});
      }
    }
  }
  return blocked;
}

bool WaitGraph::is_waiting(SessionId session) const {
  return std::ranges::count(waits_, session, &Wait::waiter) > 0 ||
         std::ranges::count(metadata_waits_, session, &Wait::waiter) > 0;
}

std::map<SessionId, std::chrono::seconds> WaitGraph::holders() const {
  std::map<SessionId, std::chrono::seconds> quiet;
  for (const auto* waits : {&waits_, &metadata_waits_}) {
    for (const Wait& wait : *waits) {
      quiet[wait.holder] = wait.holder_quiet;
    }
  }
  return quiet;
}

}  // namespace xatm::detail
