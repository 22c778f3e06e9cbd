#pragma once

#include "protocol/failover.hpp"
#include "resource/sql/driver.hpp"

// What a server tells an ordinary account of its place in replication. Each call is one round trip.

namespace xatm::detail {

[[nodiscard]] ServerIdentity read_server_identity(const Driver& driver, Connection& connection);

/// MySQL and MariaDB show no standbys. Semi-synchronous replication turns itself off when a replica
/// is slow, and what the replica acknowledges is only in a relay log that promotion may discard.
[[nodiscard]] Primary read_primary(const Driver& driver, Connection& connection);

}  // namespace xatm::detail
