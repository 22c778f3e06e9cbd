#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>
#include <xatm/config.hpp>

#include "resource/participant.hpp"
#include "resource/sql/connection.hpp"
#include "resource/sql/dialect.hpp"

namespace xatm::detail {

class LogSql;

/// A participant that speaks SQL. Its connections are SqlConnections.
class SqlDriver : public Participant {
 public:
  [[nodiscard]] bool is_full(const Error& refusal) const final;
  [[nodiscard]] std::unique_ptr<AnchorStore> anchor(Connection& connection,
                                                    const std::string& job) const final;

  [[nodiscard]] virtual Dialect dialect() const = 0;
  [[nodiscard]] virtual const LogSql& log_sql() const = 0;
  /// Whether the account may make xatm's tables. It makes none.
  [[nodiscard]] virtual bool may_create_tables(SqlConnection& connection) const = 0;
  /// The statements that make xatm's tables, and may be run again or by many at once.
  [[nodiscard]] virtual std::vector<std::string> schema() const = 0;
  enum class Fault : std::uint8_t { no_such_table, already_exists, other };
  [[nodiscard]] virtual Fault classify(const Error& error) const = 0;
};

[[nodiscard]] inline const SqlDriver& as_sql(const Participant& participant) {
  return dynamic_cast<const SqlDriver&>(participant);
}

/// The MakeParticipant for MySQL, MariaDB and PostgreSQL.
[[nodiscard]] std::unique_ptr<Participant> make_driver(const ResourceConfig& config,
                                                       const ConnectionSettings& settings);

/// From the file or the variable that `config` names; nothing if it names neither.
[[nodiscard]] std::optional<std::string> read_password(const ResourceConfig& config,
                                                       std::string_view resource);

/// Runs a statement. It is no error if what it makes is already there.
void run_unless_there(const SqlDriver& driver, SqlConnection& connection, const std::string& sql);

[[nodiscard]] Error bad_url(std::string_view resource, std::string_view fault,
                            std::string_view remedy);
[[nodiscard]] Error connect_error(Errc code, std::string_view resource, std::string_view message,
                                  std::string server_code);
[[nodiscard]] Error unsuitable(std::string_view resource, std::string_view fault,
                               std::string remedy);
[[nodiscard]] Error replica_error(std::string_view resource, std::string_view sign);

/// A warning of those among rows of schema and table that `unprotected_tables` does not list.
[[nodiscard]] std::optional<Finding> unlisted_tables(const ResourceConfig& config,
                                                     const Result& rows,
                                                     std::string_view conversion);

/// Rows of waiter, holder, holder's number, user, each one's seconds, and perhaps whether it is
/// for a whole table.
[[nodiscard]] std::vector<Wait> waits_from(const Result& rows);

/// The first column of each row, as session ids.
[[nodiscard]] std::set<SessionId> session_ids(const Result& rows);

}  // namespace xatm::detail
