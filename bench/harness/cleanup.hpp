#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/databases.hpp"

// Leaving databases as they were found. This runs in destructors, so it reports a failure on stderr
// instead of throwing it.
namespace xatm::bench {

/// A new job's name, and a directory on the servers' disk. Everything that bears the name goes when
/// this does: prepared branches, tables that begin with it and '_', and rows in the library's
/// tables.
class ScratchJob {
 public:
  explicit ScratchJob(std::vector<Databases> databases);
  ScratchJob(const ScratchJob&) = delete;
  ScratchJob& operator=(const ScratchJob&) = delete;
  ~ScratchJob();

  const std::vector<Databases> pairs;
  const std::string name;
  const std::filesystem::path directory;
};

Strings table_names(Session& session);

/// Drops those that have appeared since `before`, unless a job is anchored in the database.
void remove_library_tables(const Endpoint& database, const Strings& before) noexcept;

/// Of the sandbox.
void drop_databases(const Databases& databases) noexcept;

}  // namespace xatm::bench
