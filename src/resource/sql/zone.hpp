#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>
#include <xatm/result.hpp>

namespace xatm::detail {

/// A session's time zone. Its offsets from UTC are learnt from the server, a year at a time, since
/// only the server knows which rules it goes by. Thread-safe.
class Zone {
 public:
  using Second = std::chrono::sys_seconds;
  using Offset = std::chrono::seconds;
  /// Returns one row, with the offset in seconds at each instant, or NULL where it is not known.
  using Source = std::function<Result(const std::vector<Second>&)>;

  explicit Zone(Offset fixed = {}) : fixed_{fixed} {}
  explicit Zone(Source source) : source_{std::move(source)} {}

  [[nodiscard]] std::optional<Offset> offset_at(Timestamp instant) const;
  /// The instants at which its clocks show `reading`, earliest first. There are two when they have
  /// been put back, and none when they skip it or the offset is not known.
  [[nodiscard]] std::vector<Timestamp> instants_at(Timestamp reading) const;

  /// What a column without a zone holds: the instant, or if there is not just one, the text.
  [[nodiscard]] Value read(std::string_view text) const;
  /// Refuses text from read() that was no one instant where it came from, and would be one here.
  /// @throws Error  Errc::conversion
  void admit(std::string_view text) const;

 private:
  /// Each offset holds from its key to the next.
  using Offsets = std::map<Second, std::optional<Offset>>;

  [[nodiscard]] std::optional<Timestamp> instant_at(Timestamp reading) const;
  void sample(Offsets& offsets, Second from, Offset step, int steps) const;

  Offset fixed_{};
  Source source_;
  mutable std::mutex mutex_;
  mutable std::map<std::chrono::year, Offsets> years_;
};

/// The zones that one resource's sessions have been in. Thread-safe.
class Zones {
 public:
  [[nodiscard]] static const Zone& utc();

  /// `rules` makes the zone if `name` is new.
  template <class Rules>
  [[nodiscard]] const Zone& named(const std::string& name, const Rules& rules) {
    const std::lock_guard lock{mutex_};
    return zones_.try_emplace(name, rules).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Zone> zones_;
};

}  // namespace xatm::detail
