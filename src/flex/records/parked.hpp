#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "log/tables.hpp"

namespace xatm::detail {

/// Work of xatm::flex that cannot finish by itself. The command only records a ruling here; the job
/// that has the work's code acts on it, and then erases the record or parks it afresh.
struct Parked {
  enum class Pattern : std::uint8_t { saga, tcc, undo, message, half_message, notification };
  enum class Ruling : std::uint8_t { none, retry, dismiss };

  Pattern pattern = Pattern::saga;
  std::string name;  ///< Of the saga or the topic, for the operator.
  std::string label;
  std::string reason;
  Timestamp time{};
  std::uint64_t attempts = 0;
  std::string payload{};  ///< Whatever its owner needs to take it up again.
  Ruling ruling = Ruling::none;

  static auto fields(auto& self) {
    return std::tie(self.pattern, self.name, self.label, self.reason, self.time, self.attempts,
                    self.payload, self.ruling);
  }
};

template <>
inline constexpr auto last_stored<Parked::Pattern> = Parked::Pattern::notification;
template <>
inline constexpr auto last_stored<Parked::Ruling> = Parked::Ruling::dismiss;

namespace tables {
/// Keyed by the id that an operator types: at most 400 bytes of printable text.
inline constexpr Table<std::string, Parked> parked{'k'};
}  // namespace tables

[[nodiscard]] std::string_view to_string(Parked::Pattern pattern);

/// Visits the parked work whose id begins with `prefix`, one record in memory at a time.
void visit_parked(const Records& records, std::string_view prefix,
                  const std::function<Records::Visit(std::string_view id, Parked)>& visit);

}  // namespace xatm::detail
