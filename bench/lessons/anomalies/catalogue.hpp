#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "lessons/anomalies/stage.hpp"

namespace xatm::bench::anomalies {

/// Off is a naive variant, written here. On is the library as it is shipped.
enum class Fix : std::uint8_t { off, on };

/// A script whose steps wait for each other and never for the clock, so it always ends the same
/// way.
struct Anomaly {
  std::string_view key;  ///< An identifier.
  std::string_view title;
  std::string_view naive;  ///< What is done with the fix off.
  std::string_view fix;
  void (*script)(Stage&, Fix);

  /// The anomaly has appeared if the script leaves anything but `right_cents` in this row.
  Purse witness;
  std::int64_t right_cents;
};

[[nodiscard]] std::span<const Anomaly> catalogue();

/// What the witness held after a script.
struct Sighting {
  std::int64_t cents = 0;
  bool appeared = false;
};

/// Runs the script on a new stage, and reads the witness.
[[nodiscard]] Sighting play(const Anomaly& anomaly, const Servers& servers, Fix fix);

}  // namespace xatm::bench::anomalies
