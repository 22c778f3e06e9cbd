#include "resource/xa_switch/thread_of_control.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <utility>

namespace xatm::detail::xa {
namespace {

/// Berkeley DB, for one, counts its opens without a lock.
std::mutex& opening_mutex(const xa_switch_t& entries) {
  static std::mutex guard;
  static auto& mutexes = *new std::map<const xa_switch_t*, std::mutex>;
  const std::lock_guard lock{guard};
  return mutexes[&entries];
}

/// A static Manager is destroyed after the main thread's own variables.
thread_local bool thread_has_ended = false;

struct OpenSwitches {
  OpenSwitches() = default;
  OpenSwitches(const OpenSwitches&) = delete;
  OpenSwitches& operator=(const OpenSwitches&) = delete;
  ~OpenSwitches() {
    thread_has_ended = true;
    for (const auto& entry : all) {
      entry.second->abandon();
      entry.second->close();
    }
  }
  std::map<const Switch*, std::shared_ptr<ThreadOfControl>> all;
};

}  // namespace

std::shared_ptr<ThreadOfControl> ThreadOfControl::here(const Switch& rm,
                                                       const std::string& resource) {
  if (thread_has_ended) {
    return std::make_shared<ThreadOfControl>(rm, resource);
  }
  thread_local OpenSwitches switches;
  auto& control = switches.all[&rm];
  if (!control || control->birthplace_.inherited()) {
    control = std::make_shared<ThreadOfControl>(rm, resource);
  }
  return control;
}

ThreadOfControl::~ThreadOfControl() {
  if (is_callers()) {
    close();
  }
}

void ThreadOfControl::open() {
  if (state_ == State::failed) {
    close();
  }
  if (state_ != State::closed) {
    return;
  }
  std::string info = rm_.open;
  const std::lock_guard lock{opening_mutex(rm_.entries)};
  if (const int code = rm_.entries.xa_open_entry(info.data(), rm_.rmid, TMNOFLAGS); code != XA_OK) {
    throw failure(resource_, "xa_open", code);
  }
  state_ = State::open;
}

void ThreadOfControl::close() noexcept {
  if (birthplace_.inherited()) {
    return;  // its connection is the parent's
  }
  drop_abandoned();
  if (state_ != State::closed && !branch_) {
    state_ = State::closed;
    std::string info;
    const std::lock_guard lock{opening_mutex(rm_.entries)};
    rm_.entries.xa_close_entry(info.data(), rm_.rmid, TMNOFLAGS);
  }
}

void ThreadOfControl::drop_abandoned() noexcept {
  if (abandoned_.exchange(false) && branch_) {
    XID xid = to_xid(*branch_);
    static_cast<void>(end(TMFAIL));
    noting_failure(rm_.entries.xa_rollback_entry(&xid, rm_.rmid, TMNOFLAGS));
  }
}

int ThreadOfControl::noting_failure(int code) {
  if (code == XAER_RMFAIL) {
    state_ = State::failed;
  }
  return code;
}

int ThreadOfControl::call(Entry entry, const std::string& branch, long flags) {
  open();
  XID xid = to_xid(branch);
  return noting_failure((rm_.entries.*entry)(&xid, rm_.rmid, flags));
}

void ThreadOfControl::start(const std::string& branch) {
  drop_abandoned();
  if (branch_) {
    throw Error{Errc::usage,
                fmt::format("this thread has another transaction open on resource '{}'", resource_),
                "end that first, or use a thread for each"};
  }
  int code = call(&xa_switch_t::xa_start_entry, branch);
  if (code == XAER_RMFAIL) {  // it may have been restarted since this thread opened it
    code = call(&xa_switch_t::xa_start_entry, branch);
  }
  if (is_rollback(code)) {
    static_cast<void>(call(&xa_switch_t::xa_rollback_entry, branch));
  }
  if (code != XA_OK) {
    throw failure(resource_, "xa_start", code);
  }
  branch_ = branch;
}

int ThreadOfControl::end(long flags) {
  XID xid = to_xid(std::exchange(branch_, std::nullopt).value());
  return noting_failure(rm_.entries.xa_end_entry(&xid, rm_.rmid, flags));
}

std::vector<std::string> ThreadOfControl::recover() {
  constexpr int page_size = 64;
  open();
  std::set<std::string> names;
  for (long flags = TMSTARTRSCAN;; flags = TMNOFLAGS) {
    std::array<XID, page_size> page{};
    const int count =
        noting_failure(rm_.entries.xa_recover_entry(page.data(), page_size, rm_.rmid, flags));
    if (count < 0 || count > page_size) {
      throw failure(resource_, "xa_recover", count);
    }
    const std::size_t before = names.size();
    for (const XID& xid : std::span{page}.first(static_cast<std::size_t>(count))) {
      names.insert(name_of(xid));
    }
    if (count < page_size) {
      rm_.entries.xa_recover_entry(page.data(), 0, rm_.rmid, TMENDRSCAN);
      return {names.begin(), names.end()};
    }
    if (names.size() == before) {
      throw Error{Errc::statement,
                  fmt::format("resource '{}' repeats one page of xa_recover for ever", resource_),
                  "finish some of its prepared branches with its own tools"};
    }
  }
}

}  // namespace xatm::detail::xa
