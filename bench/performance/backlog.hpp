#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "harness/bank.hpp"

namespace xatm::detail {
class LocalLog;
}

namespace xatm::bench {

/// Makes the job's first start, and opens the log that it leaves.
[[nodiscard]] std::unique_ptr<detail::LocalLog> create_log(const Bank& bank);

/// The XIDs of prepared branches, as each server's SQL spells them.
struct Backlog {
  std::vector<std::string> mysql;
  std::vector<std::string> postgres;
};

/// Leaves a new bank as a job would that died with `count` transactions decided and none of their
/// branches told. Transaction N inserts entry N on both servers. On return the owner's lock is free
/// and the servers have let go of its sessions.
Backlog leave_backlog(const Bank& bank, std::size_t count);

}  // namespace xatm::bench
