#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/records.hpp"

// Whether a resource's new primary is shown to hold every commit that the old one acknowledged.

namespace xatm::detail {

/// What a PostgreSQL primary still knows of its time as a streaming standby.
struct Promotion {
  std::optional<std::string> application_name;  ///< Where it has one, and the account may read it.
  std::string cluster_name;                     ///< The name that it goes by without one.
};

/// A resource's server, as it shows itself.
struct Primary {
  ServerIdentity server;
  Standbys standbys{};
  /// Absent after a recovery from an archive or to a target, and after a restart.
  std::optional<Promotion> promotion{};
};

/// A client that a PostgreSQL primary streams its WAL to.
struct WalReceiver {
  enum class Kind : std::uint8_t { physical, logical };
  std::string application_name;
  Kind kind = Kind::physical;
};

/// Which of `connected` no commit can pass by, under that value of synchronous_standby_names.
[[nodiscard]] Standbys synchronous_standbys(std::string_view setting,
                                            std::span<const WalReceiver> connected);

/// Whether `seen` is the server on record, or was its synchronous standby.
[[nodiscard]] bool holds_every_commit(const PrimaryRecord& record, const Primary& seen);

/// Whether the log's record of a database no longer describes `seen`. A resource whose failovers
/// are declared lossless shows no primary, and has no record.
[[nodiscard]] bool is_news(const LogState& log, DatabaseId database,
                           const std::optional<Primary>& seen);

/// Adds to the history, which thins out with age.
void note_anchor_write(PrimaryRecord& record, const AnchorWrite& write);

/// From when a new primary may lack commits.
struct MissingSince {
  enum class Bound : std::uint8_t { then, earlier };  ///< Its anchor can be older than the history.
  Timestamp time;
  Bound bound = Bound::then;
};
[[nodiscard]] std::optional<MissingSince> missing_since(const PrimaryRecord& record,
                                                        const Mark& anchor);

[[nodiscard]] std::string to_string(const ServerIdentity& server);

}  // namespace xatm::detail
