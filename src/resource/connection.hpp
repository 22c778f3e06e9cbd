#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <xatm/config.hpp>
#include <xatm/error.hpp>
#include <xatm/result.hpp>
#include <xatm/transaction.hpp>

#include "base/alarms.hpp"
#include "base/unique_fd.hpp"
#include "protocol/commit.hpp"
#include "protocol/records.hpp"

namespace xatm::detail {

/// What every connection to one resource shares.
struct ConnectionSettings {
  std::string resource;
  Millis connect_timeout;
  Millis lock_timeout;
  Millis reply_timeout;
  Alarms& alarms;
  ResourceConfig config{};
  /// Connection::ask() on a session of xatm's own, for what a branch needs to know of its server.
  std::function<Result(const std::string& sql)> ask_aside{};
};

struct BranchMode {
  Isolation isolation = Isolation::server_default;
  Role role = Role::writer;
};

struct Answer {
  Reply reply = Reply::done;
  std::optional<Error> error;  ///< Set unless it is done.
  ServerXid server_xid{};      ///< Comes with a vote, from servers that have one.
};

using RowSink = std::function<void(Row)>;

/// One session on a server, used by one thread at a time. It never reconnects: the statements
/// after a silent reconnection would commit by themselves.
class Connection {
 public:
  explicit Connection(const ConnectionSettings& settings) : settings_{settings} {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  [[nodiscard]] SessionId session() const { return session_; }
  [[nodiscard]] const std::string& resource() const { return settings_.resource; }

  /// Whether it is known to be of no further use.
  [[nodiscard]] bool broken() const { return broken_; }
  /// Also asks the kernel whether the server has hung up. It sends nothing.
  [[nodiscard]] bool hung_up();
  /// Ends the connection from any thread, waking whoever waits on it.
  void sever() noexcept;

  /// Runs xatm's own SQL within the reply timeout, and returns the last statement's rows as text.
  Result ask(const std::string& sql);
  /// The same for one statement with values and no rows, which is prepared if it comes again.
  void order(std::string_view sql, std::span<const Value> values);

  /// Starts a branch, which then takes statements until it is sent its first Verb. On a connection
  /// that was heard from a moment ago, this sends nothing and travels with whatever comes next.
  void begin(const Xid& xid, BranchMode mode);
  /// Runs one statement, and returns the rows that it matched. `sink` may be empty.
  virtual std::uint64_t execute(std::string_view sql, std::span<const Value> values,
                                const RowSink& sink) = 0;
  virtual std::uint64_t execute_many(std::string_view sql, std::span<const Values> rows) = 0;
  virtual std::uint64_t script(std::string_view sql) = 0;

  /// Runs the user's code while a connection is busy, and returns what it threw, if anything.
  [[nodiscard]] static std::exception_ptr run_borrower(const std::function<void()>& work);

  /// Sends without waiting, so that every resource works at once; receive() must follow.
  void send(Verb verb, const Xid& xid);
  [[nodiscard]] Answer receive();

  /// Whether a branch that wrote survives the server's crash once Verb::commit_one_phase is done.
  /// One that was begun as Role::decider always does.
  [[nodiscard]] virtual bool keeps_one_phase_commits() const { return true; }

  /// How the current branch's work has taken effect outside it, if it has.
  [[nodiscard]] const std::optional<std::string>& escape() const { return escape_; }

 protected:
  enum class Author : bool { xatm, user };

  /// The implementations throw Error, and call lost() when the connection is the cause.
  virtual Result do_ask(const std::string& sql) = 0;
  /// Sends nothing, and returns the statements that start the branch.
  virtual std::vector<std::string> do_begin(const Xid& xid, BranchMode mode) = 0;
  virtual void do_send(Verb verb, const Xid& xid) = 0;
  virtual Answer do_receive(Verb verb) = 0;

  /// Sends the begin by itself, if it is still owed. All that speaks to the server calls this or
  /// take_begin() first.
  void settle_begin();
  [[nodiscard]] bool owes_begin() const { return !owed_begin_.empty(); }
  /// The caller sends these so that their failure stops what follows, and then calls sever(): a
  /// statement with no branch around it would commit by itself.
  [[nodiscard]] std::vector<std::string> take_begin() { return std::exchange(owed_begin_, {}); }

  void attach(int socket, SessionId session);
  [[nodiscard]] const ConnectionSettings& settings() const { return settings_; }
  /// Marks the connection broken, and returns the error to throw.
  [[nodiscard]] Error lost(std::string_view detail, std::string server_code = {});
  [[nodiscard]] Error refusal(Errc code, std::string_view message, std::string server_code) const;
  void note_escape(std::string how) { escape_ = std::move(how); }
  void note_ended_by_user();
  [[nodiscard]] bool ended_by_user() const { return ended_by_user_; }
  /// Notes that the user's SQL has ended the branch, and throws.
  [[noreturn]] void throw_ended_by_user();

 private:
  [[nodiscard]] Alarm reply_alarm();

  const ConnectionSettings& settings_;
  UniqueFd socket_;  ///< Our own duplicate, so that sever() cannot hit a number the driver reused.
  SessionId session_{};
  std::atomic<bool> broken_ = false;
  std::atomic<bool> timed_out_ = false;
  std::vector<std::string> owed_begin_;
  Deadline trusted_until_{};
  Verb sent_ = Verb::prepare;
  std::optional<Answer> early_answer_;
  std::optional<std::string> escape_;
  bool ended_by_user_ = false;
};

[[nodiscard]] std::string_view isolation_sql(Isolation isolation);

/// Whether the statement itself is wrong, as with a misspelled table, whatever its values.
[[nodiscard]] bool is_bad_sql(const Error& error);

/// The same error, saying which of execute_many()'s rows it was for.
[[nodiscard]] Error at_row(const Error& error, std::size_t index);

/// @throws Error  Errc::conversion outside the years that both servers hold.
void require_storable(Timestamp time);

}  // namespace xatm::detail
