#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/databases.hpp"

namespace xatm::bench {

/// The user's servers lack something, such as a grant or enough connections. Out of a lesson, it
/// gives a chapter that says so, and the run goes on.
class CannotRunHere : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Where the benchmarks run. The broker and the logs' directory are always the sandbox's.
///
/// The databases may be the user's own: make only tables named by Bank::table(), change no global
/// setting, and end no session but the lesson's own.
class Servers {
 public:
  /// New databases on the servers of `scripts/sandbox up`, dropped by the destructor.
  Servers();
  /// The user's. The destructor drops the tables that the library made there, unless a job uses
  /// them.
  explicit Servers(Databases own);
  Servers(const Servers&) = delete;
  Servers& operator=(const Servers&) = delete;
  ~Servers();

  [[nodiscard]] const Databases& databases() const { return first_; }
  /// That many pairs, of which the first is databases(). The others are made when first asked for.
  /// @throws CannotRunHere  for more than one on the user's servers.
  [[nodiscard]] std::vector<Databases> pairs(std::size_t count) const;
  [[nodiscard]] bool are_users_own() const { return !users_tables_.empty(); }

  /// @throws CannotRunHere  unless each server has room for that many more connections.
  void need_connections(std::size_t count) const;

  /// Their versions, and the settings that bear on the results, by name.
  [[nodiscard]] std::map<std::string, std::string> settings() const;

 private:
  const Databases first_;
  mutable std::vector<Databases> others_;
  std::map<Server, Strings> users_tables_;  // as they were found; only on the user's servers
};

}  // namespace xatm::bench
