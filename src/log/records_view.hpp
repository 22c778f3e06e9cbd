#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "base/interface.hpp"
#include "protocol/ids.hpp"

namespace xatm::detail {

/// The log's ordered keys and values inside one transaction. Whatever it returns has passed any
/// checksum, and is valid until the next change; damage throws Errc::wrong_log.
///
/// Keys that begin with a capital are few, and verify() checks them as a whole. Keys that begin
/// with a small letter may be millions, and are checked as they are read.
class Records : public Interface {
 public:
  struct Entry {
    std::string_view key;
    std::string_view value;
  };
  enum class Visit : bool { stop, next };

  /// Absence is proved too: a damaged key cannot pass for a missing one.
  [[nodiscard]] virtual std::optional<std::string_view> get(std::string_view key) const = 0;
  /// The entry with the greatest key below `key`.
  [[nodiscard]] virtual std::optional<Entry> before(std::string_view key) const = 0;
  /// Visits entries in order, from the first whose key is not below `from`. Each is valid
  /// only during its visit.
  virtual void scan(std::string_view from, const std::function<Visit(Entry)>& visit) const = 0;
  /// Proves that no record with a capital key is damaged or missing.
  virtual void verify() const = 0;

  /// How many commits came before this transaction.
  [[nodiscard]] virtual WriteCount writes() const = 0;
  [[nodiscard]] virtual std::size_t bytes_used() const = 0;

  virtual void put(std::string_view key, std::string_view value) = 0;
  virtual void erase(std::string_view key) = 0;
  /// Flushes this transaction even if it changes nothing, which makes all that it read durable.
  virtual void touch() = 0;
  /// Makes sure that what this write has read outlives a crash, before anyone acts on it. A server
  /// can show a commit that is not yet on its disk, or on its standby's.
  virtual void rely_on() { touch(); }
  /// Rises with each put(), erase() and touch().
  [[nodiscard]] virtual std::uint64_t changes() const = 0;
};

}  // namespace xatm::detail
