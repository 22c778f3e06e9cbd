#pragma once

#include <xatm/result.hpp>

#include "resource/participant.hpp"
#include "simulator/checker.hpp"

namespace xatm::simulator {

using Rows = std::map<std::string, std::string>;

/// MySQL 8 detaches a prepared branch from its session, and so behaves as PostgreSQL does.
enum class Habits : std::uint8_t {
  postgres,
  mariadb,
  mariadb_unseen,  ///< The account may not see whether a closing session still has its branch.
  mariadb_binlog,  ///< A crash loses an XA commit in one phase.
};

/// The row "anchor".
struct StoredAnchor : Anchor {
  static auto fields(auto& self) { return std::tie(self.log, self.database, self.mark); }
};

struct ServerTransaction {
  std::optional<Xid> xid{};
  Role role = Role::last_resource;
  ServerXid number{};
  State state = State::active;
  bool was_prepared = false;
  std::optional<SessionId> session{};
  std::map<std::string, std::optional<std::string>> writes{};
  std::set<std::string> locks{};
  std::optional<Rows> snapshot{};
};

struct Session {
  /// An abandoned one has lost its client, and the server does not know.
  enum class Stage : std::uint8_t { open, abandoned, closed, killed, tearing_down, gone };
  struct Message {
    Deadline arrives;
    Stakes stakes;
    std::function<void(Session&)> execute;
  };

  SessionId id{};
  const Process* client = nullptr;
  Stage stage = Stage::open;
  std::deque<Message> inbox{};
  std::optional<Owner> tag{};
  Deadline unkillable_until{};
  std::optional<Millis> idle_timeout{};
  Millis lock_timeout{};
  std::set<std::string> named_locks{};
  std::string witness{};  ///< The named lock that its branch relies on.
  std::shared_ptr<ServerTransaction> transaction{};
  std::optional<SessionId> waits_for{};
};
using Stage = Session::Stage;

/// A database server: rows, row locks and transactions. Each session is a thread of its own, which
/// takes its messages in order. The client waits on the session's address for its replies.
class Server {
 public:
  Server(Story& story, Checker& checker, std::string name, Habits habits);

  [[nodiscard]] Habits habits() const { return habits_; }
  [[nodiscard]] BootId boot() const { return boot_; }
  /// It starts again after a while. Called by one of its sessions, this does not return.
  void crash();
  /// Null while it is down.
  [[nodiscard]] std::shared_ptr<Session> connect();
  /// The server may never hear of it.
  void hang_up(Session& session);
  void hang_up_all(const Process& client);
  void end_session(SessionId id);
  [[nodiscard]] const std::map<SessionId, std::shared_ptr<Session>>& sessions() const {
    return sessions_;
  }

  // What a session can do. Each throws Error as a server would answer.
  Result ask(Session& session, std::string_view statements);
  Answer obey(Session& session, Verb verb, const Xid& xid);
  /// All that it has ever had, by their numbers.
  [[nodiscard]] const std::map<ServerXid, std::shared_ptr<ServerTransaction>>& branches() const {
    return branches_;
  }

  /// As they are on disk, for a restore. Only just after a crash.
  [[nodiscard]] Rows& rows() { return rows_; }
  /// Called with the rows whenever they have been flushed.
  std::function<void(const Rows&)> flushed;

 private:
  class Statement;

  void serve(Session& session);
  void drop(Session& session);
  void begin(Session& session);
  void lock(Session& session, const std::string& key);
  void change(ServerTransaction& transaction, State state);
  void commit(const std::shared_ptr<ServerTransaction>& transaction);
  void flush();
  Answer finish(Session& session, Verb verb, const Xid& xid);

  Story& story_;
  Checker& checker_;
  Habits habits_;
  Process process_;
  Deadline down_until_{};
  BootId boot_ = successor(endless_boot);
  SessionId last_session_{};
  std::map<SessionId, std::shared_ptr<Session>> sessions_;
  std::map<ServerXid, std::shared_ptr<ServerTransaction>> branches_;
  std::map<std::string, ServerTransaction*> locks_;
  Rows rows_;
  Rows durable_;
  std::vector<std::shared_ptr<ServerTransaction>> unflushed_;
};

}  // namespace xatm::simulator
