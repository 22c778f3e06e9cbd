#pragma once

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "base/process.hpp"
#include "resource/xa_switch/switch.hpp"

namespace xatm::detail::xa {

/// One thread's dealings with one switch. X/Open has each thread open a resource manager for
/// itself, and counts the thread's work as that of the branch which it has started.
class ThreadOfControl {
 public:
  using Entry = int (*xa_switch_t::*)(XID*, int, long);

  /// The calling thread's, which is closed when that ends.
  [[nodiscard]] static std::shared_ptr<ThreadOfControl> here(const Switch& rm,
                                                             const std::string& resource);

  ThreadOfControl(const Switch& rm, std::string resource)
      : rm_{rm}, resource_{std::move(resource)} {}
  ThreadOfControl(const ThreadOfControl&) = delete;
  ThreadOfControl& operator=(const ThreadOfControl&) = delete;
  ~ThreadOfControl();

  [[nodiscard]] bool is_callers() const { return thread_ == std::this_thread::get_id(); }
  /// From any thread: has its own thread roll back the branch that it is in, when it next can.
  void abandon() { abandoned_ = true; }

  // The rest is for its own thread. Each opens the resource manager if it has to.

  void open();
  /// Does nothing while a branch is under way.
  void close() noexcept;
  [[nodiscard]] bool is_in(const std::string& branch) const { return branch_ == branch; }
  void start(const std::string& branch);
  [[nodiscard]] int end(long flags);
  [[nodiscard]] int call(Entry entry, const std::string& branch, long flags = TMNOFLAGS);
  [[nodiscard]] std::vector<std::string> recover();

 private:
  enum class State : std::uint8_t { closed, open, failed };

  void drop_abandoned() noexcept;
  int noting_failure(int code);

  const Switch& rm_;
  const std::string resource_;
  const std::thread::id thread_ = std::this_thread::get_id();
  const Birthplace birthplace_;
  State state_ = State::closed;
  std::optional<std::string> branch_;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace xatm::detail::xa
