#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <xatm/error.hpp>

#include "base/interface.hpp"
#include "base/time.hpp"
#include "log/records_view.hpp"
#include "protocol/commit.hpp"

// What the two kinds of log stand on: a local one is an LMDB file, and a hosted one is a table in
// one of the job's databases.

namespace xatm::detail {

struct LogSettings {
  std::filesystem::path directory;  ///< For a hosted log, only how messages name it.
  std::size_t max_bytes = 0;
  Millis patience{};

  [[nodiscard]] std::filesystem::path file() const { return directory / "data.mdb"; }
};

struct WriteResult {
  LogResult result = LogResult::durable;
  std::optional<Error> error;  ///< Set unless the write is durable.
};

/// Transactions on a log's records. Thread-safe.
class Store : public Interface {
 public:
  /// Sees a snapshot that may lack the very last commit of a process that was killed.
  virtual void read(const std::function<void(const Records&)>& look) = 0;
  /// Waits for the write lock, and flushes if `change` changed anything.
  [[nodiscard]] virtual WriteResult write(const std::function<void(Records&)>& change) = 0;
};

/// One of a log's numbered locks, which is free again once its holder is dead. Number N is epoch
/// N's.
class LifeLock : public Interface {
 public:
  static constexpr std::uint64_t for_recovery = 0;

  [[nodiscard]] virtual bool try_take(std::uint64_t number) = 0;
};

}  // namespace xatm::detail
