#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

namespace xatm {

/// What went wrong, for programs. Later releases may add codes; none changes its meaning.
enum class Errc : std::uint8_t {
  config,             ///< A setting is missing, misspelled or impossible.
  usage,              ///< The API was misused: an unknown resource, a finished transaction.
  limit,              ///< A stated limit was exceeded.
  forked,             ///< The object was inherited through fork().
  unreachable,        ///< No connection could be made.
  access_denied,      ///< A wrong password, or a missing grant.
  unsuitable_server,  ///< The server's version or settings cannot keep the guarantees.
  pool_exhausted,     ///< Every connection stayed in use for the whole `pool_timeout`.
  connection_lost,    ///< The connection broke, or the server stopped answering.
  statement,          ///< The server refused a statement.
  parameters,         ///< The values do not fit the statement's placeholders.
  conversion,         ///< A value cannot be had exactly as the type that was asked for.
  deadlock,           ///< Transient.
  serialization,      ///< Transient.
  lock_timeout,       ///< Transient.
  timeout,            ///< The transaction's deadline passed.
  prepare_slots,      ///< PostgreSQL has no free slot for a prepared transaction.
  escaped,            ///< Work took effect outside the global transaction.
  reply_lost,         ///< A one-phase commit went unanswered: only the data can tell its outcome.
  log_io,             ///< The log could not be opened, read, written or flushed.
  log_full,           ///< The disk, or `log_max_mib`, is used up.
  wrong_log,          ///< The log is lost, damaged, older, copied or another job's.
  wrong_database,     ///< A database was swapped, restored or removed, or is a replica.
  different_input,    ///< A batch's name or a once key was used again for other work.
  newer_format,       ///< A later release of xatm wrote what was found.
  unsuitable_table,   ///< A table cannot be written all-or-nothing, or enrolled as it is.
  stale_token,        ///< A later holder of the lock has already written to the database.
  interrupted,        ///< SIGTERM stopped a batch, and the process outlived the signal.
  row_count,          ///< A statement matched more or fewer rows than were expected.
};

/// The enumerator's own spelling, such as "lock_timeout".
[[nodiscard]] std::string_view to_string(Errc code) noexcept;

/// Every failure that xatm reports. Its texts never hold a password.
class Error : public std::exception {
 public:
  Error(Errc code, std::string cause, std::string remedy, std::string server_code = {});

  /// Cause and remedy together.
  [[nodiscard]] const char* what() const noexcept override;
  [[nodiscard]] Errc code() const noexcept;
  [[nodiscard]] const std::string& cause() const noexcept;
  [[nodiscard]] const std::string& remedy() const noexcept;
  /// MySQL's error number ("1213") or PostgreSQL's SQLSTATE ("40P01"); empty if there is none.
  [[nodiscard]] const std::string& server_code() const noexcept;
  /// Whether the same work may well succeed if it is simply run again.
  [[nodiscard]] bool transient() const noexcept;

 private:
  struct Details;
  std::shared_ptr<const Details> details_;  // shared, so that copying never throws
};

/// A transaction that did not simply commit. The code is that of the failure behind it.
class TransactionError : public Error {
 public:
  /// The transaction's id, as the servers and the `xatm` command show it.
  [[nodiscard]] const std::string& id() const noexcept { return *id_; }

 protected:
  TransactionError(const Error& reason, std::string id);

 private:
  std::shared_ptr<const std::string> id_;
};

/// Nothing happened, and no branch will ever commit. The work may be run again.
class RolledBack : public TransactionError {
 public:
  RolledBack(const Error& reason, std::string id);
};

/// The work may or may not commit: do not repeat it. Recovery settles it, unless the code is
/// Errc::reply_lost, which is recorded for a person unless the work posted a message.
class InDoubt : public TransactionError {
 public:
  InDoubt(const Error& reason, std::string id);
};

/// Only part of the work stands: a statement escaped a transaction that was rolled back, or a
/// branch of one that committed was rolled back from outside. It is recorded for a person.
class Mixed : public TransactionError {
 public:
  Mixed(const Error& reason, std::string id);
};

}  // namespace xatm
