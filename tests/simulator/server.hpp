#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "simulator/log.hpp"

namespace xatm::simulator {

/// MySQL 8 detaches a prepared branch from its session, and so behaves as PostgreSQL does.
enum class Habits : std::uint8_t {
  postgres,
  mariadb,
  mariadb_unseen,  ///< The account may not see whether a closing session still has its branch.
};

struct Call {
  Verb verb{};
  Xid xid{};
  std::uint64_t sent = 0;
  std::optional<Reply> reply{};
};

struct ServerBranch {
  enum class State : std::uint8_t {
    active,
    prepared,
    hidden,  ///< MariaDB said that it was finished. It is not listed, and returns at a restart.
    committed,
    rolled_back,
  };
  State state = State::active;
  std::optional<SessionId> session{};
  bool unflushed = false;  ///< MariaDB does not flush a rollback.
  /// What a last resource has inserted.
  std::optional<DecisionRecord> row{};
  std::optional<OnceKey> key{};
};

/// A database server. Each session takes its messages in order, whenever it is chosen.
class Server {
 public:
  Server(Story& story, LogFile& log, DatabaseId id, Habits habits);

  [[nodiscard]] DatabaseId id() const { return anchor.database; }
  [[nodiscard]] bool is_up() const { return up_; }
  void crash();
  void start() { up_ = true; }

  [[nodiscard]] SessionId connect(std::optional<Owner> tag);
  /// The server may never hear of it.
  void hang_up(SessionId session);
  /// Keeps a session from its messages for a while.
  void delay(SessionId session);
  const ServerBranch& begin(const Xid& xid);
  [[nodiscard]] std::shared_ptr<Call> send(SessionId session, Verb verb, const Xid& xid);

  /// Those that have a step to take, or will have after a delay.
  [[nodiscard]] std::vector<SessionId> busy_sessions() const;
  void advance(SessionId session);

  // What a Driver can ask.
  [[nodiscard]] std::vector<Xid> prepared() const;
  [[nodiscard]] std::optional<BootId> boot() const;
  [[nodiscard]] std::set<SessionId> sessions_of(const Owner& owner) const;
  void end_session(SessionId session);
  [[nodiscard]] bool seems_attached(const Xid& xid) const;

  // What a commit point can be asked.
  [[nodiscard]] bool enter(const Xid& xid, const DecisionRecord& row, std::optional<OnceKey> key);
  [[nodiscard]] Fate fate_of(const TxId& id) const;

  Anchor anchor;

 private:
  struct Session {
    enum class Stage : std::uint8_t { open, abandoned, closed, killed, tearing_down };
    std::optional<Owner> tag{};
    Stage stage = Stage::open;
    std::deque<std::shared_ptr<Call>> inbox{};
    std::uint64_t delayed_until = 0;
  };

  [[nodiscard]] Reply execute(SessionId session, const Call& call);
  [[nodiscard]] Reply end_active(ServerBranch& branch, const Call& call);
  [[nodiscard]] Reply finish(ServerBranch& branch, SessionId session, Verb verb);
  void drop(SessionId session);

  Story& story_;
  LogFile& log_;
  Habits habits_;
  bool up_ = true;
  BootId boot_{1};
  SessionId last_session_{};
  std::uint64_t latest_sent_ = 0;
  std::map<SessionId, Session> sessions_;
  std::map<Xid, ServerBranch> branches_;
};

}  // namespace xatm::simulator
