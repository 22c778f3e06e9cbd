#pragma once

#include "recovery/scan.hpp"

namespace xatm::detail {

/// A first run: makes xatm's tables in every database, and then the log. A crash at any step, or
/// another process doing the same, leaves something that the next start can go on from.
void create_job(Job& job, Scan& scan);

/// Anchors each database that has no anchor yet, and returns whether there was one. That needs
/// every resource reachable, or a swapped database could pass for a new one.
bool plant_anchors(const Job& job, Scan& scan);

/// Raises the anchors that these visits saw to the log's present state, and has the log remember
/// that, and their primaries. `known` is a reading of the log that they were judged by. A visit
/// that fails gets its error.
void raise_anchors(const Job& job, Log& log, const LogState& known, Epoch own,
                   std::span<Visit* const> visits);

/// Proves that a new connection leads to the database that `pool` was enrolled with, on a server
/// that holds every commit. `known` is a reading of the log from before the call.
Sighting verify_anchor(const Job& job, const Log& log, const LogState& known, ResourcePool& pool,
                       Connection& connection);

}  // namespace xatm::detail
