#pragma once

#include <filesystem>
#include <vector>

#include "harness/clock.hpp"

namespace xatm::bench::anatomy {

/// One durable write of a decision log: the flush of its pages, then of the page that names them.
struct LogFlush {
  Instant began{};
  Instant ended{};
};

/// Times the system calls by which this process flushes the logs under a directory. One at a time.
class LogWatch {
 public:
  explicit LogWatch(const std::filesystem::path& directory);
  LogWatch(const LogWatch&) = delete;
  LogWatch& operator=(const LogWatch&) = delete;
  LogWatch(LogWatch&&) = delete;
  LogWatch& operator=(LogWatch&&) = delete;
  ~LogWatch();

  [[nodiscard]] std::vector<LogFlush> flushes() const;
};

}  // namespace xatm::bench::anatomy
