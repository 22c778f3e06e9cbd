#include "recovery/session_fence.hpp"

#include "base/retry.hpp"

namespace xatm::detail {

std::set<SessionId> end_sessions(ResourcePool& pool, Connection& connection, DatabaseId database,
                                 const FenceTargets& targets, Millis patience) {
  const Participant& participant = pool.participant();
  std::set<SessionId> discarded = targets.self ? pool.discarded() : std::set<SessionId>{};
  std::set<SessionId> lingering;
  static_cast<void>(keep_trying(patience, [&] {
    lingering.clear();
    if (!discarded.empty()) {
      const auto ours = participant.sessions(connection, database, targets.self);
      // Read again after the listing: a number that a new connection has reused is gone from it.
      const auto current = pool.discarded();
      for (const SessionId session : ours) {
        if (discarded.contains(session) && current.contains(session)) {
          lingering.insert(session);
        }
      }
    }
    for (const Owner& owner : targets.dead) {
      lingering.merge(participant.sessions(connection, database, owner));
    }
    for (const SessionId session : lingering) {
      participant.end_session(connection, session);
    }
    return lingering.empty();
  }));
  std::erase_if(discarded, [&](SessionId session) { return lingering.contains(session); });
  pool.forget_discarded(discarded);
  return lingering;
}

Listing fence_and_list(Visit& visit, const std::string& job, const FenceTargets& targets,
                       const Owners& owners, Millis patience) {
  Connection& connection = *visit.connection;
  Listing listing{visit.database(), {}, {}, visit.boot};
  listing.lingering = end_sessions(*visit.pool, connection, listing.database, targets, patience);
  visit.list_prepared(job);
  listing.branches = visit.sighting.branches;

  std::set<SessionId> attached;
  for (const Xid& xid : listing.branches) {
    if (owners.is_orphan(xid.transaction) && !listing.lingering.contains(xid.session)) {
      attached.insert(xid.session);
    }
  }
  static_cast<void>(keep_trying(patience, [&] {
    attached = visit.participant().still_attached(connection, attached);
    return attached.empty();
  }));
  listing.lingering.merge(attached);
  return listing;
}

}  // namespace xatm::detail
