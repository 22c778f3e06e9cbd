#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "recovery/scan.hpp"

namespace xatm::detail {

struct BlockedSession {
  enum class Certainty : bool { guessed, known };
  using Lock = Wait::Lock;
  SessionId session{};
  std::string user;
  std::chrono::seconds waited{};
  Certainty certainty = Certainty::known;
  Lock lock = Lock::ordinary;
  std::optional<SessionId> behind{};  ///< Set if it waits for another of the list.
};

/// Who waits for whom on one resource.
class WaitGraph {
 public:
  WaitGraph() = default;
  /// @throws Error  as Participant::waits() does.
  explicit WaitGraph(const Visit& visit);

  /// The sessions that wait for a holder, directly or in the queue behind those that do. `holds`
  /// says whether a wait is for that holder.
  [[nodiscard]] std::vector<BlockedSession> blocked_by(
      const std::function<std::optional<BlockedSession::Certainty>(const Wait&)>& holds) const;

  [[nodiscard]] bool is_waiting(SessionId session) const;

  /// Each session that is waited for, and how long it has been quiet.
  [[nodiscard]] std::map<SessionId, std::chrono::seconds> holders() const;

 private:
  std::vector<Wait> waits_;
  std::vector<Wait> metadata_waits_;
};

}  // namespace xatm::detail
