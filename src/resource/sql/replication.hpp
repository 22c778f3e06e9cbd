#pragma once

#include "protocol/failover.hpp"
#include "resource/sql/driver.hpp"

// What a server tells an ordinary account of its place in replication. Each call is one round trip.

namespace xatm::detail {

/// MySQL and MariaDB show no standbys. Semi-synchronous replication turns itself off when a replica
/// is slow, and what the replica acknowledges is only in a relay log that promotion may discard.
[[nodiscard]] ServerIdentity read_mysql_identity(SqlConnection& connection);

[[nodiscard]] ServerIdentity read_postgres_identity(SqlConnection& connection);
[[nodiscard]] Primary read_postgres_primary(SqlConnection& connection);

}  // namespace xatm::detail
