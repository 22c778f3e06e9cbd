#pragma once

#include <mutex>

#include "resource/plain/participant.hpp"
#include "resource/xa_switch/errands.hpp"

namespace xatm::detail::xa {

/// An xa:// resource. A transaction's branch is driven on the thread that began it, and any other
/// by Errands.
class SwitchParticipant final : public PlainParticipant {
 public:
  explicit SwitchParticipant(const ConnectionSettings& settings);
  ~SwitchParticipant() override;

  /// The calling thread's.
  [[nodiscard]] std::shared_ptr<ThreadOfControl> control() const;

  [[nodiscard]] std::vector<Finding> examine(Connection& connection,
                                             const Config& config) const override;

 private:
  [[nodiscard]] std::unique_ptr<ResourceSession> open_session() const override;
  [[nodiscard]] const Switch& loaded() const;

  const SwitchAddress address_;
  mutable std::mutex mutex_;
  mutable const Switch* loaded_ = nullptr;
  mutable std::optional<Errands> errands_;
};

}  // namespace xatm::detail::xa
