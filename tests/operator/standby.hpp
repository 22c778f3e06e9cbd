#pragma once

#include <string>

#include "support/database.hpp"

namespace xatm::test {

inline const Arguments with_binary_log{"--log-bin=binlog", "--binlog-format=ROW"};

/// A real standby or replica of a database's server, as one more server of the sandbox. On
/// PostgreSQL its application_name is name().
class Standby {
 public:
  /// `number` is a digit. MySQL's `primary` is restarted, with a binary log.
  Standby(Database& database, ServerControl& primary, int number);
  Standby(const Standby&) = delete;
  Standby& operator=(const Standby&) = delete;
  ~Standby();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& port() const { return port_; }

  /// Runs SQL in the database as the administrator, and returns what it printed, less the newline.
  std::string sql(const std::string& text) const;
  [[nodiscard]] bool has_transfer(int number) const;

  /// Waits until it has all that the primary has now, and then stops replicating.
  void fall_behind() const;
  void promote() const;
  void restart(const Arguments& options = {}) const;

 private:
  void follow_postgres();
  void follow_mysql(ServerControl& primary);
  void clone();
  void sandbox(const char* verb, const Arguments& options = {}) const;

  Database& database_;
  std::string name_;
  std::string port_;
  Arguments options_;
  bool is_oracle_;
};

}  // namespace xatm::test
