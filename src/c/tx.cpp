#include <xatm/tx.h>

#include <climits>
#include <cstdlib>
#include <mutex>

#include "api/access.hpp"
#include "c/errors.hpp"
#include "c/transaction.hpp"
#include "resource/xa_switch/participant.hpp"
#include "transaction/transaction_state.hpp"

namespace xatm::c {
namespace {

using detail::Access;

/// All threads that have called tx_open() share one.
std::shared_ptr<Manager> shared_manager() {
  static std::mutex mutex;
  static std::weak_ptr<Manager> shared;
  static detail::Birthplace birthplace;
  const std::lock_guard lock{mutex};
  auto manager = birthplace.inherited() ? nullptr : shared.lock();
  if (!manager) {
    const char* file = ::secure_getenv("XATM_CONFIG");
    shared = manager = std::make_shared<Manager>(
        Config::load(file != nullptr && *file != '\0' ? file : "xatm.toml"));
    birthplace = {};
  }
  return manager;
}

/// A thread between tx_open() and tx_close().
class TxThread {
 public:
  TxThread() : manager_{shared_manager()} {
    for (detail::ResourcePool& pool : Access::coordinator(*manager_).job().pools()) {
      if (const auto* rm =
              dynamic_cast<const detail::xa::SwitchParticipant*>(&pool.participant())) {
        switches_.emplace(pool.name(), rm->control());
      }
    }
  }
  TxThread(const TxThread&) = delete;
  TxThread& operator=(const TxThread&) = delete;
  ~TxThread() {
    tx_.reset();
    transaction_.reset();
    for (const auto& entry : switches_) {
      entry.second->close();
    }
  }

  void open() {
    for (const auto& entry : switches_) {
      entry.second->open();
    }
  }

  [[nodiscard]] bool is_inherited() const { return birthplace_.inherited(); }
  [[nodiscard]] xatm_tx* tx() { return tx_ ? &*tx_ : nullptr; }

  void begin() {
    Options options;
    if (timeout > 0) {
      options.timeout = std::chrono::seconds{std::min<long>(timeout, INT32_MAX)};
    }
    Transaction transaction = manager_->begin(options);
    for (const auto& entry : switches_) {
      transaction.on(entry.first);
    }
    tx_.emplace(xatm_tx{transaction_.emplace(std::move(transaction))});
  }

  void end(detail::Decision wish) {
    Transaction transaction = std::move(transaction_.value());
    tx_.reset();
    transaction_.reset();
    if (wish == detail::Decision::rollback) {
      return transaction.rollback();
    }
    Access::state(transaction)
        .return_after(when_return == TX_COMMIT_DECISION_LOGGED ? Return::after_decision
                                                               : Return::after_commit);
    transaction.commit();
  }

  [[nodiscard]] TXINFO info() const {
    TXINFO info{{-1, 0, 0, {}}, when_return, control, timeout, TX_ACTIVE};
    if (transaction_) {
      info.xid = detail::xa::to_xid(transaction_->id() + '@');
      const auto cut = Access::state(*transaction_).cancellation().reason();
      if (cut && cut->code() == Errc::timeout) {
        info.transaction_state = TX_TIMEOUT_ROLLBACK_ONLY;
      } else if (cut || tx_.value().failure) {
        info.transaction_state = TX_ROLLBACK_ONLY;
      }
    }
    return info;
  }

  [[nodiscard]] bool has_one_resource() const {
    return Access::coordinator(*manager_).config().resources.size() == 1;
  }

  COMMIT_RETURN when_return = TX_COMMIT_COMPLETED;
  TRANSACTION_CONTROL control = TX_UNCHAINED;
  TRANSACTION_TIMEOUT timeout = 0;

 private:
  detail::Birthplace birthplace_;
  std::shared_ptr<Manager> manager_;
  std::map<std::string, std::shared_ptr<detail::xa::ThreadOfControl>> switches_;
  std::optional<Transaction> transaction_;
  std::optional<xatm_tx> tx_;
};

/// Not a smart pointer, since an atexit() handler may call after the thread's variables have gone.
thread_local TxThread* open_thread = nullptr;

void close_thread() { delete std::exchange(open_thread, nullptr); }

/// A child of fork() begins with nothing open.
TxThread* this_thread() {
  if (open_thread != nullptr && open_thread->is_inherited()) {
    close_thread();
  }
  return open_thread;
}

void open_this_thread() {
  struct Closer {
    ~Closer() { close_thread(); }
  };
  auto opened = std::make_unique<TxThread>();
  opened->open();
  thread_local const Closer closer;  // made after the switches' own, and so destroyed before them
  open_thread = opened.release();
}

int refuse(int code, const char* cause, const char* remedy) {
  static_cast<void>(guarded([&] { throw Error{Errc::usage, cause, remedy}; }));
  return code;
}

int not_open() {
  return refuse(TX_PROTOCOL_ERROR, "this thread has nothing open", "call tx_open()");
}

int in_transaction() {
  return refuse(TX_PROTOCOL_ERROR, "this thread is in a transaction",
                "call tx_commit() or tx_rollback(), with TX_UNCHAINED set");
}

/// For a failure to open or to begin.
int code_for(xatm_status status) {
  const std::string_view code = xatm_last_error()->code;
  if (status == XATM_OK) {
    return TX_OK;
  }
  if (std::string_view{xatm_last_error()->server_code} == "XAER_OUTSIDE") {
    return TX_OUTSIDE;
  }
  const bool lasts = code == "config" || code == "access_denied" || code == "unsuitable_server" ||
                     code.starts_with("wrong_") || code == "newer_format";
  return lasts ? TX_FAIL : TX_ERROR;
}

int code_for_ending(xatm_status status, const TxThread& thread) {
  const std::string_view heuristic = xatm_last_error()->server_code;
  switch (status) {
    case XATM_OK: return TX_OK;
    case XATM_ROLLED_BACK: return TX_ROLLBACK;
    case XATM_IN_DOUBT: return TX_HAZARD;
    case XATM_MIXED:
      if (heuristic == "XA_HEURCOM" && thread.has_one_resource()) {
        return TX_COMMITTED;
      }
      return heuristic == "XA_HEURHAZ" ? TX_HAZARD : TX_MIXED;
    default: return TX_FAIL;
  }
}

int end_transaction(detail::Decision wish) {
  TxThread* thread = this_thread();
  if (!thread) {
    return not_open();
  }
  if (thread->tx() == nullptr) {
    return refuse(TX_PROTOCOL_ERROR, "this thread is in no transaction", "call tx_begin()");
  }
  const int code = code_for_ending(guarded([&] { thread->end(wish); }), *thread);
  if (thread->control == TX_UNCHAINED || code == TX_FAIL) {
    return code;
  }
  return guarded([&] { thread->begin(); }) == XATM_OK ? code : code + TX_NO_BEGIN;
}

int set_characteristic(long TxThread::*which, long value, long most) {
  TxThread* thread = this_thread();
  if (!thread) {
    return not_open();
  }
  if (value < 0 || value > most) {
    return refuse(TX_EINVAL, "that value is out of range", "use one that tx.h describes");
  }
  thread->*which = value;
  return TX_OK;
}

}  // namespace
}  // namespace xatm::c

using namespace xatm::c;

int tx_open() { return this_thread() != nullptr ? TX_OK : code_for(guarded(open_this_thread)); }

int tx_close() {
  TxThread* thread = this_thread();
  if (thread && thread->tx() != nullptr) {
    return in_transaction();
  }
  return code_for(guarded(close_thread));
}

int tx_begin() {
  TxThread* thread = this_thread();
  if (!thread || thread->tx() != nullptr) {
    return thread ? in_transaction() : not_open();
  }
  return code_for(guarded([&] { thread->begin(); }));
}

int tx_commit() { return end_transaction(xatm::detail::Decision::commit); }
int tx_rollback() { return end_transaction(xatm::detail::Decision::rollback); }

int tx_info(TXINFO* info) {
  TxThread* thread = this_thread();
  if (!thread) {
    return not_open();
  }
  if (guarded([&] { hand_out(info, thread->info()); }) != XATM_OK) {
    return TX_FAIL;
  }
  return thread->tx() != nullptr ? 1 : 0;
}

int tx_set_commit_return(COMMIT_RETURN when_return) {
  return set_characteristic(&TxThread::when_return, when_return, TX_COMMIT_DECISION_LOGGED);
}

int tx_set_transaction_control(TRANSACTION_CONTROL control) {
  return set_characteristic(&TxThread::control, control, TX_CHAINED);
}

int tx_set_transaction_timeout(TRANSACTION_TIMEOUT timeout) {
  return set_characteristic(&TxThread::timeout, timeout, LONG_MAX);
}

xatm_tx* xatm_current_tx() {
  TxThread* thread = this_thread();
  return thread ? thread->tx() : nullptr;
}
