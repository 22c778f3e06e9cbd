#pragma once

#include <future>
#include <memory>

#include "base/threads.hpp"
#include "resource/xa_switch/thread_of_control.hpp"

namespace xatm::detail::xa {

/// Recovery's thread for one switch. It keeps the resource manager open, and is never inside a
/// branch. A call that outlasts `patience` throws, and goes on. Thread-safe.
class Errands {
 public:
  Errands(const Switch& rm, std::string resource, Millis patience);
  /// Leaves the thread behind if it is still in such a call.
  ~Errands();

  [[nodiscard]] int call(ThreadOfControl::Entry entry, const std::string& branch);
  /// Also those whose ending came too late to be heard, until call() has told it.
  [[nodiscard]] std::vector<std::string> recover();

 private:
  struct Queue;
  using Call = std::pair<std::string, ThreadOfControl::Entry>;

  template <class Errand>
  [[nodiscard]] auto post(const Errand& errand);
  void require_ready(std::future_status status);

  const Switch& rm_;
  const std::string resource_;
  const Millis patience_;
  std::atomic<bool> is_held_up_ = false;
  std::mutex mutex_;
  std::vector<std::pair<Call, std::shared_future<int>>> unheard_;
  std::shared_ptr<Queue> queue_;
  Thread thread_;
};

}  // namespace xatm::detail::xa
