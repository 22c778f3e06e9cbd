#pragma once

#include <deque>
#include <mutex>

#include "base/periodic.hpp"
#include "resource/plain/participant.hpp"
#include "resource/xa_switch/thread_of_control.hpp"

namespace xatm::detail::xa {

/// An xa:// resource. A transaction's branch is driven on the thread that began it. Recovery has a
/// thread of its own, which keeps the resource manager open and is never inside a branch.
class SwitchParticipant final : public PlainParticipant {
 public:
  explicit SwitchParticipant(const ConnectionSettings& settings);
  ~SwitchParticipant() override;

  /// The calling thread's.
  [[nodiscard]] std::shared_ptr<ThreadOfControl> control() const;
  /// Runs `errand` on recovery's thread. After `reply_timeout` it throws, and leaves it running.
  template <class Errand>
  [[nodiscard]] auto run_aside(Errand errand) const;

  [[nodiscard]] std::vector<Finding> examine(Connection& connection,
                                             const Config& config) const override;

 private:
  [[nodiscard]] std::unique_ptr<ResourceSession> open_session() const override;
  [[nodiscard]] const Switch& loaded() const;
  void run_errands() const;

  const SwitchAddress address_;
  mutable std::atomic<const Switch*> loaded_ = nullptr;
  mutable std::mutex mutex_;
  mutable std::deque<std::function<void()>> errands_;
  mutable Periodic thread_;
};

}  // namespace xatm::detail::xa
