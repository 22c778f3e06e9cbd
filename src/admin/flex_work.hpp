#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "flex/records/lag.hpp"
#include "flex/records/stored_run.hpp"
#include "recovery/scan.hpp"

// The runs and messages of xatm::flex that are under way, as its tables show them.

namespace xatm::detail {

struct RunStatus {
  /// The four in the middle are the barrier's marks.
  enum class Step : std::uint8_t { waiting, applied, barred, undone, confirmed, unknown };

  TxId id;
  StoredRun run;  ///< Without its payload.
  std::vector<Step> steps{};

  /// It has kept failing for longer than a passing fault lasts.
  [[nodiscard]] bool is_stuck() const;
  /// The step that it is at, if that is known.
  [[nodiscard]] std::optional<std::size_t> current() const;
};

struct RunsStatus {
  std::size_t stuck = 0;
  std::vector<RunStatus> listed;  ///< The stuck ones first, and none that is passing through.
};

[[nodiscard]] RunsStatus unfinished_runs(Scan& scan, std::size_t most_listed);

struct OutboxStatus {
  std::string resource;
  std::string space;
  std::uint64_t waiting = 0;
  bool is_stuck = false;  ///< Its first message has not left while we watched.
};

struct QueueStatus {
  std::string space;
  std::string topic;
  std::string group;
  Lag lag{};

  [[nodiscard]] bool is_stuck() const;
};

struct MessagesStatus {
  std::optional<Error> broker_error;
  std::vector<OutboxStatus> outboxes;
  std::vector<QueueStatus> queues;

  [[nodiscard]] bool is_stuck() const;
};

/// Fills in what the broker knows of each queue, or throws.
using AskBroker = std::function<void(const Config& config, std::vector<QueueStatus>& queues)>;

[[nodiscard]] MessagesStatus messages_of(const Config& config, Scan& scan,
                                         const AskBroker& ask_broker);

}  // namespace xatm::detail
