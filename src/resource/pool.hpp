#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "resource/connector.hpp"
#include "resource/kinds.hpp"
#include "resource/participant.hpp"

namespace xatm::detail {

/// One configured resource: its participant, and the connections that this process keeps to it.
/// Thread-safe.
class ResourcePool {
 public:
  ResourcePool(const std::string& name, const Config& config, Alarms& alarms,
               const MakeParticipant& make, const std::shared_ptr<IdleConnections::Group>& pools);

  [[nodiscard]] const std::string& name() const { return settings_.resource; }
  [[nodiscard]] const ResourceConfig& config() const { return settings_.config; }
  [[nodiscard]] const Participant& participant() const { return *participant_; }

  /// Set once the database has been checked against the log and anchored for this epoch. It is 0
  /// for a read_only resource.
  [[nodiscard]] std::optional<DatabaseId> database() const;
  /// Set instead of an anchor, by a participant that keeps none.
  [[nodiscard]] std::optional<DatabaseId> named_id() const {
    return participant_->keeps_anchor() ? std::nullopt : std::optional{id_by_name(name())};
  }
  void enrol(DatabaseId database, std::string lock_space);
  /// Participant::lock_space(), which unlike the database's id is the same for every job.
  [[nodiscard]] std::string lock_space() const;

  struct Shelve {
    ResourcePool* pool = nullptr;
    void operator()(Connection* connection) const noexcept;
  };
  /// A connection for xatm's own errands, apart from those of transactions, so that it never waits
  /// for them.
  using Control = std::unique_ptr<Connection, Shelve>;
  [[nodiscard]] Control control();

  /// A pooled connection that the server has not closed, or null.
  [[nodiscard]] std::unique_ptr<Connection> take_idle() { return idle_.take(); }
  /// Opens one for the pool, by an Opener that calls connect() and sets the session up.
  [[nodiscard]] Connector& connector() { return connector_; }
  [[nodiscard]] std::unique_ptr<Connection> connect();
  /// Only for a connection whose branch is known to have ended.
  void put_idle(std::unique_ptr<Connection> connection) { idle_.put(std::move(connection)); }
  /// Closes it, never resets it, and notes its session for the fence: the server may still be
  /// running its last statement.
  void discard(std::unique_ptr<Connection> connection);

  void note_discarded(SessionId session);
  [[nodiscard]] std::set<SessionId> discarded() const;
  void forget_discarded(const std::set<SessionId>& gone);

 private:
  /// A server that lets connections time out is left alone for a while, or every recovery pass
  /// would wait for it before helping the others.
  struct Silence {
    Error error;
    Deadline until;
  };

  ConnectionSettings settings_;
  std::unique_ptr<Participant> participant_;
  mutable std::mutex mutex_;
  std::optional<DatabaseId> database_;
  std::string lock_space_;
  std::set<SessionId> discarded_;
  std::optional<Silence> silence_;
  IdleConnections control_;
  IdleConnections idle_;
  Connector connector_;
};

}  // namespace xatm::detail
