#pragma once

#include <fmt/format.h>

#include <future>

#include "support/database.hpp"

// For work that runs beside a test, and may have to wait for a lock.

namespace xatm::test {

/// How many statements of the job are stuck on the server. InnoDB's own tables of waits are left
/// alone, because polling them stops their refresh, which the job depends on.
inline std::int64_t waiting_on(Database& database) {
  return database.sql().number(
      fmt::format("SELECT COUNT(*) FROM {} = '{}'",
                  database.server() == Server::mysql
                      ? "information_schema.processlist WHERE info LIKE '% account%' AND user"
                      : "pg_stat_activity WHERE wait_event_type = 'Lock' AND usename",
                  database.name()));
}

inline bool is_waiting(Database& database) { return waiting_on(database) > 0; }

template <class Action>
auto in_background(Action action) {
  return std::async(std::launch::async, std::move(action));
}

template <class T>
bool has_ended(const std::future<T>& future) {
  return future.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
}

}  // namespace xatm::test
