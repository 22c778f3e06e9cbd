#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/interface.hpp"
#include "protocol/failover.hpp"
#include "protocol/isolation.hpp"
#include "resource/anchor_store.hpp"
#include "resource/connection.hpp"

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
  enum class Lock : bool { ordinary, metadata };
  SessionId waiter{};
  SessionId holder{};      ///< 0 for a prepared branch that has no session.
  ServerXid holder_xid{};  ///< That branch, as in Listed, where the server tells.
  std::string user;
  std::chrono::seconds waited{};
  std::chrono::seconds holder_quiet{};  ///< How long the holder has been idle, or in one statement.
  Lock lock = Lock::ordinary;
};

/// Something that `xatm check` saw.
struct Finding {
  enum class Level : std::uint8_t { ok, warning, problem };
  Level level = Level::ok;
  std::string text;
  std::string remedy{};
};

/// One kind of resource manager, outside a branch. Thread-safe. Each call that takes a connection
/// needs it idle, and throws rather than return an answer it is unsure of. What has a body here is
/// optional.
class Participant : public Interface {
 public:
  /// A session for xatm's own use, whose commits are durable when they are answered.
  /// @throws Error  also if the server's version, settings or role cannot keep the guarantees.
  [[nodiscard]] virtual std::unique_ptr<Connection> connect() const = 0;
  /// Whether it would have taken the connection if another one had been closed.
  [[nodiscard]] virtual bool is_full(const Error& /*refusal*/) const { return false; }
  /// Opens a session for the job's work: gives it the state that every transaction starts from, and
  /// tags it as its owner's, so that the session fence never has to trust a bare session id.
  /// @throws Error  also the connection's objection.
  virtual void open_for_work(Connection& connection, const Owner& owner,
                             DatabaseId database) const = 0;

  [[nodiscard]] virtual std::vector<Listed> prepared(Connection& connection) const = 0;
  /// How a person would finish the branch by hand.
  [[nodiscard]] virtual std::string finish_sql(Decision decision, const Listed& branch) const = 0;
  /// If not, it is known by id_by_name(), and its AnchorStore does nothing.
  [[nodiscard]] virtual bool keeps_anchor() const { return true; }
  /// `job` and the connection must outlive it.
  [[nodiscard]] virtual std::unique_ptr<AnchorStore> anchor(Connection& connection,
                                                            const std::string& job) const = 0;
  /// The same text for all databases of one server whose branches can block each other.
  [[nodiscard]] virtual std::string lock_space(Connection& connection) const = 0;

  // What it remembers of finished branches.

  /// Set where a committed branch could come back when the server restarts.
  [[nodiscard]] virtual std::optional<BootId> boot(Connection& /*connection*/) const {
    return std::nullopt;
  }
  /// Those of `finished` that it can tell were rolled back.
  [[nodiscard]] virtual std::set<ServerXid> rolled_back(
      Connection& /*connection*/, const std::set<ServerXid>& /*finished*/) const {
    return {};
  }
  /// How a one-phase commit ended whose reply was lost: done, refused, or unknown for good.
  /// Nothing while its session may yet commit it.
  [[nodiscard]] virtual std::optional<Reply> outcome_of(Connection& /*connection*/,
                                                        const CommitTrace& /*trace*/) const {
    return Reply::unknown;
  }

  // The session fence, for a participant whose sessions can outlive their process.

  /// The sessions of one owner, or with none given, of every owner that uses this database.
  [[nodiscard]] virtual std::set<SessionId> sessions(Connection& /*connection*/,
                                                     DatabaseId /*database*/,
                                                     const std::optional<Owner>& /*owner*/) const {
    return {};
  }
  /// Asks the server to end a session, and does not wait.
  virtual void end_session(Connection& /*connection*/, SessionId /*session*/) const {}
  /// Those of `sessions` whose prepared branch is not yet safe to finish from another connection.
  [[nodiscard]] virtual std::set<SessionId> still_attached(
      Connection& /*connection*/, const std::set<SessionId>& /*sessions*/) const {
    return {};
  }

  // Replication.

  /// Ends the connection and throws if its server has been made a replica since.
  virtual void require_still_primary(Connection& /*connection*/) const {}
  [[nodiscard]] virtual ServerIdentity identity(Connection& /*connection*/) const { return {}; }
  [[nodiscard]] virtual Primary primary(Connection& connection) const {
    return {identity(connection)};
  }

  // Isolation and waits.

  /// Whether it may take part in a serializable or strict transaction.
  [[nodiscard]] virtual bool can_serialize() const { return true; }
  /// Whether it reads a snapshot even at SERIALIZABLE, as against locking what it reads.
  [[nodiscard]] virtual bool reads_snapshots() const { return false; }
  /// Whether admit() keeps out every job that uses the database, as far as is known.
  [[nodiscard]] virtual bool has_one_lock() const { return true; }
  /// Where it reads snapshots: locks a branch that has only just begun, before it has taken a
  /// snapshot.
  virtual void admit(Connection& /*branch*/, Admission /*admission*/) const {}
  /// Makes an idle session a witness, until end_witness().
  virtual void begin_witness(Connection& /*connection*/, WitnessKey /*key*/) const {}
  virtual void end_witness(Connection& /*connection*/) const {}
  /// Before its votes: has the branch refuse them unless that witness vouches for its reads.
  virtual void rely_on_witness(Connection& /*branch*/, WitnessKey /*key*/) const {}
  /// @throws Error  Errc::access_denied without the grants, which it names.
  [[nodiscard]] virtual std::vector<Wait> waits(Connection& /*connection*/) const { return {}; }
  /// Waits for a table's definition that waits() lacks, each with every session that may hold it.
  [[nodiscard]] virtual std::vector<Wait> metadata_waits(Connection& /*connection*/) const {
    return {};
  }

  /// What `xatm check` should say of a server that connect() accepts.
  [[nodiscard]] virtual std::vector<Finding> examine(Connection& /*connection*/,
                                                     const Config& /*config*/) const {
    return {};
  }

  /// Whether a connection that has rested is still of use.
  [[nodiscard]] bool leads_to_primary(Connection& connection) const;
};

/// Picks the kind by the URL, and connects to nothing yet. `settings` must outlive the result.
/// @throws Error  Errc::config for a bad URL or password source.
using MakeParticipant = std::function<std::unique_ptr<Participant>(
    const ResourceConfig& config, const ConnectionSettings& settings)>;

}  // namespace xatm::detail
