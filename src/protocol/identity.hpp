#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/failover.hpp"
#include "protocol/recovery_plan.hpp"

namespace xatm::detail {

/// What one configured resource showed.
struct Sighting {
  enum class Contact : std::uint8_t { reached, failed };
  std::string resource;
  Contact contact = Contact::failed;
  std::optional<Anchor> anchor;
  std::vector<Xid> branches;          ///< Prepared in this database under the job's name.
  std::optional<Primary> primary{};   ///< Not read where failovers are declared lossless.
  std::optional<DatabaseId> named{};  ///< The id of a resource that keeps no anchor.

  [[nodiscard]] std::optional<DatabaseId> database() const {
    return anchor ? std::optional{anchor->database} : named;
  }
};

/// A reason not to trust the log or a database.
struct Mismatch {
  enum class Kind : std::uint8_t {
    failed_over_log,  ///< Its resource has a new primary, which may lack commits.
    lost_log,
    damaged_log,
    foreign_log,  ///< Another job's.
    second_log,   ///< This job's name, but not the log that the databases know.
    older_log,
    copied_log,
    failed_over_database,
    swapped_database,
    restored_database,
    removed_database,
    replica,
    duplicate_database,
  };
  Kind kind;
  std::string expected;
  std::string found;
  std::string resource{};               ///< The one whose database is in question, if any.
  std::optional<MissingSince> since{};  ///< Of a failover.

  [[nodiscard]] bool concerns_log() const { return kind <= Kind::copied_log; }
  [[nodiscard]] bool is_failover() const {
    return kind == Kind::failed_over_log || kind == Kind::failed_over_database;
  }
};

/// One word, such as "lost" or "restored".
[[nodiscard]] std::string_view to_string(Mismatch::Kind kind);

/// The log as read on either side of the sightings; null where there was none. Others may be
/// writing both all the while, so only an anchor that lags the earlier reading shows a restored
/// database, and only one that leads the later reading shows an older log.
struct LogReadings {
  const LogState* before = nullptr;
  const LogState* after = nullptr;
};

/// Everything that speaks against this log and these databases belonging together. No log and no
/// mismatch means a first run.
[[nodiscard]] std::vector<Mismatch> judge(std::string_view job, LogReadings log,
                                          std::span<const Sighting> sightings);

/// A branch that its live owner knows to be committed, though the log had no such decision.
[[nodiscard]] std::optional<Mismatch> judge_own(const LogState& before, const Owners& owners,
                                                std::span<const Sighting> sightings);

/// The part of judge() that one resource can answer alone.
[[nodiscard]] std::vector<Mismatch> judge_one(const LogState& before, const LogState& after,
                                              const Sighting& sighting);

/// Adds each failover that may have lost commits to what the other judges found, in place of the
/// restored database that it can look like. `log_resource` is the resource that holds the log.
void judge_failovers(const LogState& before, const LogState& after,
                     std::span<const Sighting> sightings,
                     const std::optional<std::string>& log_resource,
                     std::vector<Mismatch>& mismatches);

}  // namespace xatm::detail
