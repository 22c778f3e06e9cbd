#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>
#include <xatm/config.hpp>

#include "resource/sql/connection.hpp"
#include "resource/sql/dialect.hpp"

namespace xatm::detail {

/// A prepared branch as its server lists it, ours or another manager's.
struct Listed {
  std::string name;     ///< Any bytes: gtrid and bqual joined, or the gid.
  std::string literal;  ///< How to name it in that server's SQL.
  std::optional<Xid> xid;
  std::optional<Timestamp> prepared_at;
  ServerXid server_xid{};
};

/// A session that waits for a lock, and one of those that hold it.
struct Wait {
  SessionId waiter{};
  SessionId holder{};      ///< 0 for a prepared branch that has no session.
  ServerXid holder_xid{};  ///< That branch, as in Listed, where the server tells.
  std::string user;
  std::chrono::seconds waited{};
};

/// Something that `xatm check` saw.
struct Finding {
  enum class Level : std::uint8_t { ok, warning, problem };
  Level level = Level::ok;
  std::string text;
  std::string remedy{};
};

/// Everything that differs between kinds of server, outside a branch. Thread-safe. Each call that
/// takes a connection needs it idle, and throws rather than return an answer it is unsure of.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  [[nodiscard]] virtual Dialect dialect() const = 0;

  /// A session for xatm's own statements, whose commits are durable when they are answered.
  /// @throws Error  also if the server's version, settings or role cannot keep the guarantees.
  [[nodiscard]] virtual std::unique_ptr<Connection> connect() const = 0;

  /// Ends the connection and throws if its server has been made a replica since.
  virtual void require_still_primary(Connection& connection) const = 0;

  [[nodiscard]] virtual std::vector<Listed> prepared(Connection& connection) const = 0;
  /// Set where a committed branch could come back when the server restarts.
  [[nodiscard]] virtual std::optional<BootId> boot(Connection& connection) const = 0;
  /// Those of `finished` that the server can tell were rolled back.
  [[nodiscard]] virtual std::set<ServerXid> rolled_back(
      Connection& connection, const std::set<ServerXid>& finished) const = 0;
  [[nodiscard]] virtual std::string finish_sql(Decision decision, const Listed& branch) const = 0;

  /// How a one-phase commit ended whose reply was lost: done, refused, or unknown for good.
  /// Nothing while its session may yet commit it.
  [[nodiscard]] virtual std::optional<Reply> outcome_of(Connection& connection,
                                                        const CommitTrace& trace) const = 0;

  /// Opens a session for the job's work: gives it the state that every transaction starts from, and
  /// tags it as its owner's, so that the fence never has to trust a bare session id.
  /// @throws Error  also the connection's objection.
  virtual void open_for_work(Connection& connection, const Owner& owner,
                             DatabaseId database) const = 0;
  /// The sessions of one owner, or with none given, of every owner that uses this database.
  [[nodiscard]] virtual std::set<SessionId> sessions(Connection& connection, DatabaseId database,
                                                     const std::optional<Owner>& owner) const = 0;
  /// Asks the server to end a session, and does not wait.
  virtual void end_session(Connection& connection, SessionId session) const = 0;
  /// Those of `sessions` whose prepared branch is not yet safe to finish from another connection.
  [[nodiscard]] virtual std::set<SessionId> still_attached(
      Connection& connection, const std::set<SessionId>& sessions) const = 0;

  /// @throws Error  Errc::access_denied without the grants, which it names.
  [[nodiscard]] virtual std::vector<Wait> waits(Connection& connection) const = 0;

  /// What is worth knowing of a server that connect() accepts.
  [[nodiscard]] virtual std::vector<Finding> examine(Connection& connection,
                                                     const Config& config) const = 0;
  /// The same text for all databases of one server whose branches can block each other.
  [[nodiscard]] virtual std::string lock_space(Connection& connection) const = 0;
  /// Whether the account may make xatm's tables. It makes none.
  [[nodiscard]] virtual bool may_create_tables(Connection& connection) const = 0;

  /// What a strict transaction must run first, on a server whose reads take no locks. It must not
  /// take a snapshot.
  [[nodiscard]] virtual std::optional<std::string_view> ticket_sql() const = 0;

  /// The statements that make xatm's tables, and may be run again or by many at once.
  [[nodiscard]] virtual std::vector<std::string> schema() const = 0;
  enum class Fault : std::uint8_t { no_such_table, already_exists, other };
  [[nodiscard]] virtual Fault classify(const Error& error) const = 0;
};

/// Picks the driver by the URL, and connects to nothing yet. `settings` must outlive it.
/// @throws Error  Errc::config for a bad URL or password source.
[[nodiscard]] std::unique_ptr<Driver> make_driver(const ResourceConfig& config,
                                                  const ConnectionSettings& settings);

/// From the file or the variable that `config` names; nothing if it names neither.
[[nodiscard]] std::optional<std::string> read_password(const ResourceConfig& config,
                                                       std::string_view resource);

/// Whether a connection that has rested is still of use.
[[nodiscard]] bool leads_to_primary(const Driver& driver, Connection& connection);

/// Runs a statement. It is no error if what it makes is already there.
void run_unless_there(const Driver& driver, Connection& connection, const std::string& sql);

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

/// Rows of waiter, holder, holder's number, user and seconds.
[[nodiscard]] std::vector<Wait> waits_from(const Result& rows);

/// The first column of each row, as session ids.
[[nodiscard]] std::set<SessionId> session_ids(const Result& rows);

}  // namespace xatm::detail
